#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <functional>
#include <future>

#include "common/hash.hpp"
#include "common/text.hpp"
#include "create-service/base/urls/target_url.hpp"
#include "create-service/keys/keys.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/edge_requests.hpp"
#include "tools/import/import_report.hpp"
#include "tools/import/remote/remote.hpp"
#include "tools/wiring/service.hpp"

namespace edgelink {
namespace {

constexpr int kSomeRowsRejected = 3;
constexpr std::size_t kMaxBatchBytes = 2 * 1024 * 1024;

FormatChoices format_choices(const Arguments& arguments) {
  FormatChoices choices{
      .columns = ColumnChoices{.ignored = arguments.list("--ignore-column")},
      .file_name = arguments.text("FILE"),
      .assume_public = arguments.has("--assume-public") || arguments.has("--verify")};
  const auto* format = std::ranges::find(kFormats, arguments.text("--format"), &FormatNames::name);
  if (format != kFormats.end()) choices.format = static_cast<Format>(format - kFormats.begin());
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

ImportChoices import_choices(const Arguments& arguments) {
  ImportChoices choices{.dry_run = arguments.has("--dry-run"),
                        .update = arguments.has("--update"),
                        .edge = arguments.text("--verify"),
                        .domain_rules = arguments.list("--domain"),
                        .time_zone = arguments.text("--time-zone"),
                        .status = arguments.optional_integer("--status", 301, 308),
                        .allow_reserved = arguments.has("--allow-reserved")};
  if (arguments.has("--verify")) check_edge_url(choices.edge);
  if (choices.verifies() && (choices.update || choices.dry_run)) {
    throw UsageError("--verify writes nothing, so it goes with neither --update nor --dry-run");
  }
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

// A batch's worth. Empty at the end.
std::vector<SourceRow> read_rows(const RowSource& next) {
  std::vector<SourceRow> rows;
  rows.reserve(Batch::kMaxRows);
  std::size_t bytes = 0;
  for (SourceRow row; rows.size() < Batch::kMaxRows && bytes < kMaxBatchBytes && next(row);) {
    // A Markdown code fence, left by copying from a README or a chat.
    if (row.text.starts_with("```") && row.text.find(':') == std::string::npos) continue;
    bytes += row.text.size();
    rows.push_back(std::move(row));
    if (rows.back().ends_page) break;
  }
  return rows;
}

// Takes a source's rows to the database, or to the edge that is asked for them. It ends with a
// summary, even if it throws after some rows.
void import_rows(Service& service, const ImportChoices& choices, const OpenedRows& source,
                 ImportReport& report, const std::function<void()>& show_progress) {
  ImportRun run{.choices = choices,
                .format = source.format,
                .database = service.database(),
                .domains = service.domains(),
                .policy = service.policy(),
                .links = service.links(),
                .counts = report.counts,
                .warnings = report.warnings};
  const auto write = choices.verifies() ? verify_batch : write_batch;
  std::future<Batch> writing;
  const auto finish_writing = [&] {
    if (writing.valid()) report.add(writing.get());
  };
  // Whatever stops the reading, the batch that is being written is finished and reported.
  std::exception_ptr stop;
  try {
    for (std::vector<SourceRow> rows; !(rows = read_rows(source.next)).empty();) {
      Batch batch = check_rows(run, rows);
      run.counts.rows += std::ranges::count(rows, false, &SourceRow::is_domain);
      finish_writing();
      show_progress();
      writing = std::async(std::launch::async, [&, own = std::move(batch)]() mutable {
        defer_links(run, own);
        write(run, own);
        return std::move(own);
      });
    }
  } catch (const std::exception&) {
    stop = std::current_exception();
  }
  try {
    finish_writing();
    if (stop) std::rethrow_exception(stop);
    finish_deferred_links(run, [&](Batch batch) {
      write(run, batch);
      report.add(std::move(batch));
    });
  } catch (const std::exception&) {
    if (run.counts.rows > 0) report.summarise(source.title, false);
    throw;
  }
  report.summarise(source.title, true);
}

void import_file(Service& service, const Arguments& arguments, const ImportChoices& choices,
                 ImportReport& report) {
  const FormatChoices format = format_choices(arguments);
  InputStream input(arguments.text("FILE"), InputStream::GzipCheck::kFirst);
  TextLines lines(input, arguments.text("--encoding"));
  report.progress.set_total(input.total_bytes());
  import_rows(service, choices, open_rows(lines, format, report.warnings), report,
              [&] { report.progress.update(input.bytes_read(), report.counts.rows); });
}

void import_shlink(Service& service, const Arguments& arguments, const ImportChoices& choices,
                   ImportReport& report) {
  ShlinkServer server = shlink_server(arguments);
  // Another API key may see other links, so each has a journal of its own.
  const auto id = static_cast<std::uint32_t>(hash_bytes(server.url + ' ' + server.api_key, 0));
  if (choices.writes()) server.journal = fmt::format("shlink-{:08x}.pages", id);
  const RowSource next = shlink_rows(server, format_choices(arguments).columns, report.warnings,
                                     [&](const std::string& news) { report.tell(news); });
  import_rows(service, choices, {Format::kJsonLines, next, "Shlink's API"}, report, [&] {
    const std::uint64_t rows = report.counts.rows;
    report.progress.set_total(server.total);
    report.progress.update(rows, rows);
    // A large server takes an hour, which a log without a bar should not spend in silence.
    if (::isatty(STDERR_FILENO) == 0) {
      report.tell(with_thousands(rows) + " of " + with_thousands(server.total) + " links read");
    }
  });
  if (choices.writes()) ::unlink(server.journal.c_str());
}

void run_import(Service& service, const Arguments& arguments) {
  const bool is_shlink = arguments.has("--shlink");
  if (is_shlink && arguments.has("FILE")) throw UsageError("name a FILE or --shlink, not both");
  if (!is_shlink && !arguments.has("FILE") && ::isatty(STDIN_FILENO) == 1) {
    throw UsageError("name a FILE to import, or pipe one in");
  }
  const ImportChoices choices = import_choices(arguments);
  ImportReport report(choices, arguments);
  (is_shlink ? import_shlink : import_file)(service, arguments, choices, report);
  if (report.counts.rejected > 0) throw ExitStatus{kSomeRowsRejected};
}

}  // namespace

Command import_command() {
  std::vector<std::string_view> formats(kFormats.size());
  std::ranges::transform(kFormats, formats.begin(), &FormatNames::name);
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
            .choices = formats},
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
