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
#include "create-service/clicks/stats.hpp"
#include "create-service/clicks/stats_output.hpp"
#include "tools/commands/commands.hpp"

namespace edgelink {
namespace {

// Adds the options that range_query() and group_query() read.
std::vector<Option> with_report_options(const std::vector<Option>& options) {
  return options_of(
      {options,
       {{.name = "--tag", .value = "TAG", .help = "Only links with this tag."},
        {.name = "--owner", .value = "OWNER", .help = "Only this owner's links."},
        {.name = "--domain", .value = "HOST", .help = "Only links on this short domain."},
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

RangeQuery range_query(const Arguments& arguments) {
  return {arguments.text("--interval"), arguments.optional_text("--from"),
          arguments.optional_text("--to"), arguments.text("--tz")};
}

GroupQuery group_query(const Arguments& arguments) {
  return {arguments.optional_text("--owner").value_or("*"), arguments.optional_text("--domain"),
          arguments.optional_text("--tag")};
}

template <typename Stats>
void print_stats(const Stats& stats, const Arguments& arguments) {
  if (arguments.has("--json")) {
    print_json(Json::parse(stats_json_text(stats)));
  } else {
    fmt::print("{}", arguments.has("--csv") ? stats_csv(stats) : stats_chart(stats));
  }
}

void run_stats(Service& service, const Arguments& arguments) {
  if (arguments.has("--json") && arguments.has("--csv")) {
    throw UsageError("give --json or --csv, not both");
  }
  const StatsQuery query{
      .range = range_query(arguments),
      .limit = static_cast<std::size_t>(arguments.integer("--limit", 1, kMaxStatsListLength))};
  const ClickStats& stats = service.click_stats();
  if (!arguments.has("CODE")) {
    print_stats(stats.of_group(operator_caller(), group_query(arguments), query), arguments);
  } else if (arguments.has("--tag") || arguments.has("--owner")) {
    throw UsageError("--tag and --owner sum many links, so they go without a CODE");
  } else {
    print_stats(stats.of_link(named_link(service, arguments), query), arguments);
  }
}

constexpr std::size_t kMaxExportedPoints = 1'000'000;
constexpr std::size_t kClickExportBufferBytes = 64 * 1024;

// Takes the periods of one link after another, and writes a line for each point that has counts.
class ClickExport {
 public:
  ClickExport(const StatsRange& range, const Arguments& arguments)
      : range_(range),
        as_csv_(arguments.has("--format") ? arguments.text("--format") == "csv"
                                          : !arguments.text("FILE").ends_with(".jsonl")),
        file_(arguments.text("FILE")) {
    if (as_csv_) CsvWriter(buffer_).row({"domain", "code", "start", "clicks", "bots"});
  }

  void add(const Row& period) {
    if (period.text(kPeriodDomain) != domain_ || period.text(kPeriodCode) != code_) {
      write_link();
      domain_ = period.text(kPeriodDomain);
      code_ = period.text(kPeriodCode);
    }
    range_.spread(period,
                  [this](std::size_t point, ClickCounts counts) { points_[point] += counts; });
  }

  void finish() {
    write_link();
    file_.write(buffer_);
  }

 private:
  void write_link() {
    for (const auto& [point, counts] : std::exchange(points_, {})) {
      const std::string start = range_.format(range_.starts()[point]);
      if (as_csv_) {
        CsvWriter(buffer_).cell(domain_).text_cell(code_).row(
            {start, std::to_string(counts.clicks), std::to_string(counts.bots)});
      } else {
        buffer_ += json_text({{"domain", domain_},
                              {"code", code_},
                              {"start", start},
                              {"clicks", counts.clicks},
                              {"bots", counts.bots}});
        buffer_ += '\n';
      }
    }
    if (buffer_.size() >= kClickExportBufferBytes) file_.write(std::exchange(buffer_, {}));
  }

  const StatsRange& range_;
  bool as_csv_;
  OutputFile file_;
  std::string buffer_;
  std::string domain_;
  std::string code_;
  std::map<std::size_t, ClickCounts> points_;
};

void run_clicks_export(Service& service, const Arguments& arguments) {
  StatsRange range(service.settings(), range_query(arguments), kMaxExportedPoints);
  const LinkFilter selection =
      service.click_stats().select(operator_caller(), group_query(arguments));
  merge_journal(service.database());

  ClickExport output(range, arguments);
  Connection connection = service.database().connection();
  range.check_precision(connection);
  // The first row comes only when all have been sorted.
  connection.set_timeout(std::chrono::hours(1));
  read_selected_periods(connection, range.period_kind(), range.span(), selection,
                        [&](const Row& period) { output.add(period); });
  output.finish();
  for (const std::string& warning : range.warnings()) {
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
  fmt::print("{}: {} requests\n", printable(path), report.requests);
  const auto line = [](std::int64_t count, std::string_view what) {
    if (count > 0) fmt::print("  {}: {}\n", what, count);
  };
  const LogHitCounts& hits = report.hits;
  line(hits.added.clicks, "clicks");
  line(hits.added.bots, "bots");
  line(hits.imported_before, "already imported");
  line(hits.too_old, "too old to tell if already imported (see clicks.keep_log_hits)");
  line(hits.added.for_unknown_links,
       "left out because the link had expired or there is no such link");
  for (const auto& [reason, count] : report.left_out) {
    line(count, "left out for " + printable(reason));
  }
  line(report.unreadable, "lines that cannot be read");
}

void run_clicks_import(Service& service, const Arguments& arguments) {
  const std::optional<std::string> domain = arguments.optional_text("--domain");
  const bool as_json = arguments.has("--json");
  bool faultless = true;
  Json files = Json::array();
  for (const std::string& path : arguments.list("FILE")) {
    LogImport import(service.settings(), service.database(), service.domains(), operator_caller(),
                     domain);
    const std::string error = import_file(import, path);
    const LogReport report = import.report();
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
