#include "tools/import/import_command.hpp"

#include <unistd.h>

#include <future>
#include <utility>

#include "common/text.hpp"
#include "create-service/base/urls/target_url.hpp"
#include "create-service/keys/keys.hpp"
#include "tools/import/batch_reader.hpp"
#include "tools/import/batch_writer.hpp"
#include "tools/import/import_report.hpp"
#include "tools/wiring/service.hpp"

namespace edgelink {
namespace {

constexpr int kSomeRowsRejected = 3;

FormatChoices format_choices(const Arguments& arguments) {
  FormatChoices choices{.format = format_named(arguments.text("--format")),
                        .columns = {.ignored = arguments.list("--ignore-column")},
                        .file_name = arguments.text("FILE")};
  choices.file_name.erase(0, choices.file_name.rfind('/') + 1);
  for (std::string_view choice : arguments.list("--column")) {
    const std::optional<Field> field = field_named(take_until(choice, '='));
    if (!field || choice.empty()) {
      std::string names;
      for (std::size_t i = 0; i + 1 < kFieldCount; ++i) {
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

RowChoices row_choices(const Arguments& arguments) {
  RowChoices choices{.domain_rules = arguments.list("--domain"),
                     .time_zone = arguments.text("--time-zone")};
  if (arguments.has("--owner")) check_owner_name(choices.owner.emplace(arguments.text("--owner")));
  const std::string& order = arguments.text("--date-order");
  if (order == "dmy") choices.date_order = DateOrder::kDayFirst;
  if (order == "mdy") choices.date_order = DateOrder::kMonthFirst;
  if (order == "ymd") choices.date_order = DateOrder::kYearFirst;
  if (arguments.has("--relative-to")) {
    std::string& site = choices.relative_to;
    if (const char* fault = normalise_target(arguments.text("--relative-to"), site)) {
      throw UsageError(std::string("--relative-to ") + fault);
    }
    if (site.find_first_of("?#") != site.npos) {
      throw UsageError("--relative-to takes a site, without a query or fragment");
    }
    site.erase(site.find_last_not_of('/') + 1);
  }
  return choices;
}

// Reads the next batch while another thread writes the last.
void pump_batches(const InputStream& input, BatchReader& reader, BatchWriter& writer,
                  ImportReport& report, ImportCounts& counts) {
  std::future<std::vector<Reject>> writing;
  const auto finish_writing = [&] {
    report.warn(reader.warnings().take());
    if (!writing.valid()) return;
    std::vector<Reject> rejects = writing.get();
    counts.rejected += rejects.size();
    report.reject(std::move(rejects));
  };
  try {
    for (Batch batch; reader.next(batch);) {
      finish_writing();
      report.show_progress(input.bytes_read(), reader.rows_read());
      writing = std::async(std::launch::async, [&, own = std::exchange(batch, {})]() mutable {
        writer.write(own, counts);
        return std::move(own.rejects);
      });
    }
  } catch (const InputError&) {
    finish_writing();
    throw;
  }
  finish_writing();
}

int run_import(Service& service, const Arguments& arguments) {
  const std::string& path = arguments.text("FILE");
  if (!arguments.has("FILE") && ::isatty(STDIN_FILENO) == 1) {
    throw UsageError("name a FILE to import, or pipe one in");
  }
  const bool dry_run = arguments.has("--dry-run");
  const ReadChoices choices{arguments.text("--encoding"), format_choices(arguments),
                            row_choices(arguments)};
  InputStream input(path, InputStream::GzipCheck::kFirst);
  BatchWriter writer(service.database(), dry_run);
  BatchReader reader(service.policy(), service.domains(), input, choices);
  ImportReport report({path, arguments.text("--rejects"), dry_run, arguments.has("--json")},
                      input.total_bytes());
  ImportCounts counts;
  const std::string_view format = format_title(reader.format());
  try {
    pump_batches(input, reader, writer, report, counts);
  } catch (const std::exception&) {
    if (reader.rows_read() > 0) report.summarise(format, reader.rows_read(), counts, false);
    throw;
  }
  report.summarise(format, reader.rows_read(), counts, true);
  return counts.rejected > 0 ? kSomeRowsRejected : 0;
}

}  // namespace

Command import_command() {
  return {
      .name = "import",
      .summary = "Import links from another shortener, or from an export.",
      .details =
          "The format, encoding and columns are recognised; the plain form is CSV headed "
          "`code,url`. An existing link is never changed, so an import can be run again. "
          "The exit status is 3 if some rows were rejected.",
      .options =
          {{.name = "FILE",
            .help = "The file, gzipped or not; - is standard input.",
            .fallback = "-"},
           {.name = "--dry-run", .help = "Report what would happen, and write nothing."},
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
           {.name = "--encoding", .value = "NAME", .help = "The encoding, such as windows-1251."},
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
           {.name = "--rejects",
            .value = "PATH",
            .help = "Where rejected rows go, instead of FILE.rejects.csv."},
           json_option()},
      .run = run_import};
}

}  // namespace edgelink
