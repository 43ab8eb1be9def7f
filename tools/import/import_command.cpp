#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <functional>
#include <future>
#include <string_view>
#include <utility>

#include "common/text.hpp"
#include "create-service/base/urls/target_url.hpp"
#include "create-service/keys/keys.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/edge_requests.hpp"
#include "tools/import/deferred_links.hpp"
#include "tools/import/import_report.hpp"
#include "tools/import/remote/remote.hpp"
#include "tools/import/row_checker.hpp"
#include "tools/wiring/service.hpp"

namespace edgelink {
namespace {

constexpr int kSomeRowsRejected = 3;
// A create that wants one of a batch's codes waits for its commit, so batches stay short.
constexpr std::size_t kBatchRows = 2000;
constexpr std::size_t kBatchBytes = 2 * 1024 * 1024;

FormatChoices format_choices(const Arguments& arguments) {
  FormatChoices choices{
      .format = format_named(arguments.text("--format")),
      .columns = {.ignored = arguments.list("--ignore-column")},
      .file_name = arguments.text("FILE"),
      .assume_public = arguments.has("--assume-public") || arguments.has("--verify")};
  choices.file_name.erase(0, choices.file_name.rfind('/') + 1);
  for (std::string_view choice : arguments.list("--column")) {
    const std::optional<Field> field = field_named(take_until(choice, '='));
    if (!field || field > Field::kExportVersion || choice.empty()) {
      std::string names;
      for (std::size_t i = 0; static_cast<Field>(i) < Field::kExportVersion; ++i) {
        names.append(i == 0 ? "" : ", ").append(field_name(static_cast<Field>(i)));
      }
      throw UsageError("--column takes FIELD=NAME, where FIELD is one of " + names);
    }
    choices.columns.chosen.emplace_back(*field, choice);
  }
  if (arguments.has("--separator")) {
    const std::string& separator = arguments.text("--separator");
    if (separator != "tab" && (separator.size() != 1 || separator.find_first_of("\"\r\n") == 0)) {
      throw UsageError("--separator takes one character other than a quote, or the word tab");
    }
    choices.separator = separator == "tab" ? '\t' : separator[0];
  }
  return choices;
}

// Without a final slash.
std::string site_option(const Arguments& arguments, const std::string& name) {
  std::string site;
  if (const char* fault = normalise_target(arguments.text(name), site)) {
    throw UsageError(name + ' ' + fault);
  }
  if (site.find_first_of("?#") != site.npos) {
    throw UsageError(name + " takes a site, without a query or fragment");
  }
  return site.erase(site.find_last_not_of('/') + 1);
}

RowChoices row_choices(const Arguments& arguments) {
  RowChoices choices{.domain_rules = arguments.list("--domain"),
                     .time_zone = arguments.text("--time-zone"),
                     .status = arguments.optional_integer("--status", 301, 308),
                     .allow_reserved = arguments.has("--allow-reserved")};
  if (arguments.has("--owner")) check_owner_name(choices.owner.emplace(arguments.text("--owner")));
  const std::string& order = arguments.text("--date-order");
  if (order == "dmy") choices.date_order = DateOrder::kDayFirst;
  if (order == "mdy") choices.date_order = DateOrder::kMonthFirst;
  if (order == "ymd") choices.date_order = DateOrder::kYearFirst;
  if (arguments.has("--relative-to")) choices.relative_to = site_option(arguments, "--relative-to");
  return choices;
}

// Any user can list another's arguments, so no option takes the API key itself.
ShlinkServer shlink_server(const Arguments& arguments) {
  const char* const variable = std::getenv("SHLINK_API_KEY");
  std::string key(trimmed(variable != nullptr ? variable : ""));
  if (arguments.has("--shlink-key-file"))
    key = read_secret_file(arguments.text("--shlink-key-file"));
  if (key.empty() || key.find_first_of("\r\n") != key.npos) {
    throw UsageError("--shlink needs one of its API keys, in SHLINK_API_KEY or --shlink-key-file");
  }
  return {site_option(arguments, "--shlink"), std::move(key)};
}

void check_combination(const Arguments& arguments) {
  if (arguments.has("--shlink") && arguments.has("FILE")) {
    throw UsageError("name a FILE or --shlink, not both");
  }
  if (!arguments.has("--shlink") && !arguments.has("FILE") && ::isatty(STDIN_FILENO) == 1) {
    throw UsageError("name a FILE to import, or pipe one in");
  }
  if (!arguments.has("--verify")) return;
  check_edge_url(arguments.text("--verify"));
  if (arguments.has("--update") || arguments.has("--dry-run")) {
    throw UsageError("--verify writes nothing, so it goes with neither --update nor --dry-run");
  }
}

// One import, from its source's rows to the database, or to an edge that is asked for them.
struct ImportRun {
  Service& service;
  const Arguments& arguments;
  Warnings& warnings;
  ImportReport& report;
  RowSource& source;
  Format format;
  std::function<void(std::uint64_t rows)> show_progress;

  bool dry_run = arguments.has("--dry-run");
  ImportStore store{service.database(), dry_run};
  RowChecker checker{dry_run || arguments.has("--verify") ? nullptr : &service.database(),
                     service.policy(),
                     service.domains(),
                     row_choices(arguments),
                     format,
                     warnings};
  DeferredLinks deferred{store, service.policy()};
  std::unique_ptr<BatchSink> sink =
      arguments.has("--verify") ? edge_verifier(arguments.text("--verify"), service.domains())
                                : batch_writer(store, service.links(), service.policy(),
                                               {dry_run, arguments.has("--update")});
  ImportCounts counts{};

  // It ends with a summary, even if it throws after some rows.
  void run(std::string_view title) {
    try {
      pump_batches();
      for (Batch batch; deferred.next(batch);) {
        sink->take(batch, counts);
        report_batch(std::exchange(batch, {}));
      }
    } catch (const std::exception&) {
      if (counts.rows > 0) report.summarise(title, counts, false);
      throw;
    }
    report.summarise(title, counts, true);
    source.forget_progress();
    if (counts.rejected > 0) throw ExitStatus{kSomeRowsRejected};
  }

  // False, with an empty batch, at the end.
  bool read_batch(Batch& batch) {
    std::vector<SourceRow> rows;
    rows.reserve(kBatchRows);
    SourceRow row;
    for (std::size_t bytes = 0;
         rows.size() < kBatchRows && bytes < kBatchBytes && source.next(row);) {
      // A Markdown code fence, left by copying from a README or a chat.
      if (row.text.starts_with("```") && row.text.find(':') == std::string::npos) continue;
      checker.look_ahead(row);
      bytes += row.text.size();
      rows.push_back(std::move(row));
      if (source.would_wait()) break;
    }
    batch.links.reserve(rows.size());
    checker.start_batch();
    for (const SourceRow& each : rows) {
      checker.check(each, batch);
    }
    counts.rows +=
        static_cast<std::uint64_t>(std::ranges::count(rows, false, &SourceRow::is_domain));
    return !rows.empty();
  }

  void report_batch(Batch batch) {
    for (const std::string& kept : batch.kept) {
      warnings.add({"kept", kept}, kept);
    }
    report.warn(warnings.take());
    counts.rejected += batch.rejects.size();
    report.reject(std::move(batch.rejects));
  }

  // Reads the next batch while another thread writes the last.
  void pump_batches() {
    std::future<Batch> writing;
    const auto finish_writing = [&] {
      report.warn(warnings.take());
      if (writing.valid()) report_batch(writing.get());
    };
    try {
      for (Batch batch; read_batch(batch);) {
        finish_writing();
        show_progress(counts.rows);
        writing = std::async(std::launch::async, [&, own = std::exchange(batch, {})]() mutable {
          deferred.add(own);
          sink->take(own, counts);
          return std::move(own);
        });
      }
    } catch (const InputError&) {
      finish_writing();
      throw;
    }
    finish_writing();
  }
};

void import_file(Service& service, const Arguments& arguments, Warnings& warnings,
                 ImportReport& report) {
  const FormatChoices choices = format_choices(arguments);
  InputStream input(arguments.text("FILE"), InputStream::GzipCheck::kFirst);
  TextLines lines(input, arguments.text("--encoding"));
  const OpenedRows opened = open_rows(lines, choices, warnings);
  const auto show = [&](std::uint64_t rows) {
    report.show_progress(input.bytes_read(), input.total_bytes(), rows);
  };
  ImportRun{service, arguments, warnings, report, *opened.rows, opened.format, show}.run(
      format_title(opened.format));
}

void import_shlink(Service& service, const Arguments& arguments, Warnings& warnings,
                   ImportReport& report) {
  const std::unique_ptr<RowSource> source = shlink_rows(
      shlink_server(arguments), !arguments.has("--dry-run") && !arguments.has("--verify"),
      format_choices(arguments).columns, warnings, [&](const std::string& cause, Duration wait) {
        report.tell(fmt::format("{}; trying again in {:.1f} s", cause,
                                static_cast<double>(wait.count()) / 1000));
      });
  const auto show = [&](std::uint64_t rows) {
    report.show_progress(rows, source->total(), rows);
    // A large server takes an hour, which a log without a bar should not spend in silence.
    if (::isatty(STDERR_FILENO) == 0) {
      report.tell(with_thousands(rows) + " of " + with_thousands(source->total()) + " links read");
    }
  };
  ImportRun{service, arguments, warnings, report, *source, Format::kJsonLines, show}.run(
      "Shlink's API");
}

void run_import(Service& service, const Arguments& arguments) {
  check_combination(arguments);
  Warnings warnings;
  ImportReport report(arguments);
  (arguments.has("--shlink") ? import_shlink : import_file)(service, arguments, warnings, report);
}

}  // namespace

Command import_command() {
  return {
      .name = "import",
      .summary = "Import links from another shortener, or from an export.",
      .details =
          "The format and columns are recognised; the plain form is CSV headed "
          "`code,url`. Without --update an existing link is never changed, and any import can be "
          "run again. The exit status is 3 if some rows were rejected, or differ from the edge.",
      .options =
          {{.name = "FILE",
            .help = "The file, gzipped or not; - is standard input.",
            .fallback = "-"},
           {.name = "--shlink",
            .value = "URL",
            .help = "Read a running Shlink instead of a file. Its API key is in SHLINK_API_KEY."},
           {.name = "--shlink-key-file",
            .value = "PATH",
            .help = "A file that has that key instead."},
           {.name = "--dry-run", .help = "Report what would happen, and write nothing."},
           {.name = "--update",
            .help = "Catch up: edit imported links that have changed at their source, and raise "
                    "their click totals. What was changed here stays."},
           {.name = "--verify",
            .value = "EDGE_URL",
            .help = "Write nothing. Ask this edge for every link, and list each that differs."},
           {.name = "--owner", .value = "OWNER", .help = "The owner of every link."},
           {.name = "--domain",
            .value = "[OLD=]NEW",
            .help = "Put every link, or those of the domain OLD, on the short domain NEW. The "
                    "default domain is called `default`.",
            .repeats = true},
           {.name = "--format",
            .value = "FORMAT",
            .help = "The format, if it is not recognised.",
            .choices = format_names()},
           {.name = "--column",
            .value = "FIELD=NAME",
            .help = "Read a field, such as code or url, from the column of this name or number.",
            .repeats = true},
           {.name = "--ignore-column",
            .value = "NAME",
            .help = "Do not read this column.",
            .repeats = true},
           {.name = "--separator",
            .value = "CHARACTER",
            .help = "What separates columns, or `tab`."},
           {.name = "--encoding",
            .value = "NAME",
            .help = "The encoding, such as windows-1252, if it is not UTF-8."},
           {.name = "--time-zone",
            .value = "ZONE",
            .help = "The zone of dates that name none, such as Europe/Berlin, instead of UTC."},
           {.name = "--date-order",
            .value = "ORDER",
            .help = "The order of day, month and year in dates such as 01/02/2024.",
            .choices = {"dmy", "mdy", "ymd"}},
           {.name = "--relative-to",
            .value = "URL",
            .help = "The site that targets such as /about belong to."},
           {.name = "--status",
            .value = "STATUS",
            .help = "The redirect status of rows that name none.",
            .choices = {"301", "302", "307", "308"}},
           {.name = "--assume-public",
            .help = "Import Dub's or Shlink's CSV, though it cannot show which links are "
                    "protected, expired or disabled."},
           {.name = "--allow-reserved",
            .help = "Import reserved codes too, such as admin and login."},
           {.name = "--rejects",
            .value = "PATH",
            .help = "Where rejected rows go, instead of FILE.rejects.csv."},
           json_option()},
      .run = run_import};
}

}  // namespace edgelink
