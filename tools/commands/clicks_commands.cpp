#include <fmt/format.h>

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/base/files/csv_writer.hpp"
#include "create-service/base/files/output_file.hpp"
#include "create-service/base/files/progress.hpp"
#include "create-service/base/json.hpp"
#include "create-service/clicks/click_journal.hpp"
#include "create-service/clicks/log_import.hpp"
#include "create-service/clicks/stats_range.hpp"
#include "tools/commands/commands.hpp"

namespace edgelink {
namespace {

// Adds the options that stats_query() reads.
std::vector<Option> with_report_options(const std::vector<Option>& options) {
  return options_of(
      {options,
       {{.name = "--tag", .value = "TAG", .help = "Only links with this tag."},
        {.name = "--owner", .value = "OWNER", .help = "Only this owner's links."},
        domain_filter_option(),
        {.name = "--interval",
         .value = "UNIT",
         .help = "What one count covers.",
         .fallback = "day",
         .choices = {"minute", "hour", "day"}},
        {.name = "--from",
         .value = "TIME",
         .help = "A date or an RFC 3339 time. By default 60 minutes, 24 hours or 30 days back."},
        {.name = "--to", .value = "TIME", .help = "The end, which is left out. By default now."},
        {.name = "--tz",
         .value = "ZONE",
         .help = "The time zone of days, hours and dates, such as Asia/Kolkata.",
         .fallback = "UTC"}}});
}

StatsQuery stats_query(Service& service, const Arguments& arguments) {
  return {.interval = arguments.text("--interval"),
          .from = arguments.optional_text("--from"),
          .to = arguments.optional_text("--to"),
          .zone = arguments.text("--tz"),
          .owner = arguments.optional_text("--owner").value_or("*"),
          .domain = domain_filter(service, arguments),
          .tag = arguments.optional_text("--tag")};
}

void run_stats(Service& service, const Arguments& arguments) {
  const bool as_json = arguments.has("--json");
  if (as_json && arguments.has("--csv")) throw UsageError("give --json or --csv, not both");
  if (arguments.has("CODE") && (arguments.has("--tag") || arguments.has("--owner"))) {
    throw UsageError("--tag and --owner sum many links, so they go without a CODE");
  }
  StatsQuery query = stats_query(service, arguments);
  query.limit = arguments.integer("--limit", 1, kMaxStatsListLength);
  if (!as_json) query.format = arguments.has("--csv") ? StatsFormat::kCsv : StatsFormat::kChart;
  const ClickStats& stats = service.click_stats();
  const StatsReply reply = arguments.has("CODE")
                               ? stats.of_link(named_link(service, arguments), query)
                               : stats.of_group(operator_caller(), query);
  if (as_json) return print_json(Json::parse(reply.text));
  fmt::print("{}", reply.text);
}

constexpr std::size_t kMaxExportedPoints = 1'000'000;
constexpr std::size_t kClickExportBufferBytes = 64 * 1024;

// Appends a line for each point of a link that has counts.
void append_click_lines(std::string& lines, bool as_csv, const LinkAddress& link,
                        const StatsRange& range, const std::map<std::size_t, ClickCounts>& points) {
  for (const auto& [point, counts] : points) {
    const std::string start = range.format(range.starts[point]);
    if (as_csv) {
      CsvWriter(lines)
          .cell(link.domain)
          .text_cell(link.code)
          .row({start, std::to_string(counts.clicks), std::to_string(counts.bots)});
    } else {
      lines += json_text({{"domain", link.domain},
                          {"code", link.code},
                          {"start", start},
                          {"clicks", counts.clicks},
                          {"bots", counts.bots}});
      lines += '\n';
    }
  }
}

void run_clicks_export(Service& service, const Arguments& arguments) {
  const StatsQuery query = stats_query(service, arguments);
  StatsRange range(service.settings(), query, kMaxExportedPoints);
  const LinkFilter selection = service.click_stats().select(operator_caller(), query);
  merge_journal(service.database());

  const bool as_csv = arguments.has("--format") ? arguments.text("--format") == "csv"
                                                : !arguments.text("FILE").ends_with(".jsonl");
  OutputFile file(arguments.text("FILE"));
  std::string lines;
  if (as_csv) CsvWriter(lines).row({"domain", "code", "start", "clicks", "bots"});
  Connection connection = service.database().connection();
  range.check_precision(connection);
  // The first row comes only when all have been sorted.
  connection.set_timeout(std::chrono::hours(1));
  std::optional<Progress> progress;
  if (!file.is_terminal()) progress.emplace("rows").show("Sorting the clicks");
  std::uint64_t periods = 0;
  LinkAddress link;
  std::map<std::size_t, ClickCounts> points;
  read_periods(
      connection, {Subject::kLink, range.period}, range.span, selection, [&](const Row& period) {
        if (progress) progress->update(0, ++periods);
        const LinkKey key{period.text(kPeriodDomain), period.text(kPeriodCode)};
        if (key != link.key()) {
          append_click_lines(lines, as_csv, link, range, std::exchange(points, {}));
          if (lines.size() >= kClickExportBufferBytes) file.write(std::exchange(lines, {}));
          link = {std::string(key.domain), std::string(key.code)};
        }
        range.spread(period,
                     [&](std::size_t point, ClickCounts counts) { points[point] += counts; });
      });
  append_click_lines(lines, as_csv, link, range, points);
  file.write(lines);
  progress.reset();
  for (const std::string& warning : range.warnings) {
    fmt::print(stderr, "warning: {}\n", warning);
  }
}

// Returns why the file was not read to its end, or nothing.
std::string import_file(LogImport& import, const std::string& path) try {
  InputStream input(path, InputStream::GzipCheck::kFirst);
  Progress progress("lines", input.total_bytes());
  import.read(input, [&](std::uint64_t line) { progress.update(input.bytes_read(), line); });
  return {};
} catch (const InputError& error) {
  return error.what();
}

void print_log_report(const std::string& path, const LogReport& report) {
  fmt::print("{}: {} request{}\n", printable(path), report.requests,
             report.requests == 1 ? "" : "s");
  const auto line = [](std::int64_t count, std::string_view what) {
    if (count > 0) fmt::print("  {}: {}\n", what, count);
  };
  line(report.added.clicks, "clicks");
  line(report.added.bots, "bots");
  line(report.imported_before, "already imported");
  line(report.too_old, "too old to tell if already imported (see clicks.keep_log_hits)");
  line(report.added.for_unknown_links,
       "left out because the link had expired or there is no such link");
  for (const auto& [reason, count] : report.left_out) {
    line(count, "left out for " + printable(reason));
  }
  line(report.unreadable, "lines that cannot be read");
}

void run_clicks_import(Service& service, const Arguments& arguments) {
  const bool as_json = arguments.has("--json");
  bool faultless = true;
  Json files = Json::array();
  for (const std::string& path : arguments.list("FILE")) {
    LogImport import{service.settings(), service.database(), service.domains(), operator_caller(),
                     arguments.optional_text("--domain")};
    const std::string error = import_file(import, path);
    const LogReport& report = import.report;
    faultless = faultless && report.unreadable == 0 && error.empty();
    for (const std::string& fault : report.faults) {
      fmt::print(stderr, "{}: {}\n", printable(path == "-" ? "standard input" : path),
                 printable(fault));
    }
    if (!error.empty()) fmt::print(stderr, "{}\n", printable(error));
    if (as_json) {
      files.push_back(log_report_json(report));
      files.back().update({{"file", path}, {"error", error.empty() ? Json() : Json(error)}});
    } else if (error.empty() || report.requests > 0) {
      print_log_report(path, report);
      if (!error.empty()) fmt::print("  stopped early; a whole copy will count the rest\n");
    }
  }
  merge_journal(service.database());
  if (as_json) print_json({{"files", files}});
  if (!faultless) throw ExitStatus{1};
}

}  // namespace

std::vector<Command> click_commands() {
  return {
      {.name = "stats",
       .summary = "Draw the clicks, referrers, countries and devices of a link, or of many.",
       .options = with_report_options(
           {{.name = "CODE",
             .help = "A link's code or short URL. Without it, the links that --tag, --owner and "
                     "--domain choose are summed."},
            {.name = "--limit",
             .value = "N",
             .help = "How many referrers, countries and devices to name.",
             .fallback = "10"},
            json_option(),
            {.name = "--csv", .help = "Print CSV."}}),
       .run = run_stats},
      {.name = "clicks import",
       .summary = "Count the cache hits in CDN logs, which never reach an edge.",
       .details =
           "It reads Cloudflare Logpush JSON, CloudFront's and Bunny's logs, and Varnish or "
           "Fastly logs as JSON lines, gzipped or not. A hit counts once, however often its file "
           "is given and whichever other files hold it. The status is 1 if a line or a file could "
           "not be read; the rest is counted.",
       .options = {{.name = "FILE",
                    .help = "A log, or - for standard input.",
                    .required = true,
                    .repeats = true},
                   {.name = "--domain",
                    .value = "HOST",
                    .help = "Take every request to be for this short domain, whatever its host."},
                   json_option()},
       .run = run_clicks_import},
      {.name = "clicks export",
       .summary = "Write counts by link and day, hour or minute, for a warehouse.",
       .details = "There is a line for each link and interval that has clicks or bots.",
       .options = with_report_options(
           {{.name = "FILE", .help = "Where to write, or - for standard output.", .fallback = "-"},
            {.name = "--format",
             .value = "FORMAT",
             .help = "CSV, unless the file's name ends in .jsonl.",
             .choices = {"csv", "jsonl"}}}),
       .run = run_clicks_export}};
}

}  // namespace edgelink
