#include <fmt/format.h>

#include <chrono>
#include <map>
#include <string>

#include "create-service/base/files/csv_writer.hpp"
#include "create-service/base/files/output_file.hpp"
#include "create-service/base/json.hpp"
#include "create-service/clicks/click_journal.hpp"
#include "tools/commands/commands.hpp"
#include "tools/commands/stats_options.hpp"

namespace edgelink {
namespace {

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

int run_clicks_export(Service& service, const Arguments& arguments) {
  StatsRange range(service.settings(), range_query(arguments), kMaxExportedPoints);
  const LinkSelection selection =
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
  return 0;
}

}  // namespace

Command clicks_export_command() {
  return {
      .name = "clicks export",
      .summary = "Write counts by link and day, hour or minute, for a warehouse.",
      .details = "There is a line for each link and interval that has clicks or bots.",
      .options = with_report_options(
          {{.name = "FILE", .help = "Where to write, or - for standard output.", .fallback = "-"},
           {.name = "--format",
            .value = "FORMAT",
            .help = "CSV, unless the file's name ends in .jsonl.",
            .choices = {"csv", "jsonl"}}}),
      .run = run_clicks_export};
}

}  // namespace edgelink
