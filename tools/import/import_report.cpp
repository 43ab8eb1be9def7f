#include "tools/import/import_report.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <tuple>
#include <utility>

#include "create-service/base/files/csv_writer.hpp"
#include "create-service/base/json.hpp"
#include "tools/cli/command.hpp"

namespace edgelink {
namespace {

constexpr std::string_view kRejectsHeader = "line,reason,row\r\n";
constexpr std::uint64_t kRejectsShown = 10;

std::string default_rejects_path(const std::filesystem::path& input) {
  std::error_code ignored;
  if (input == "-" || !std::filesystem::is_regular_file(input, ignored)) {
    return fmt::format("import-{}.rejects.csv", unix_ms(current_time()));
  }
  const std::filesystem::path folder = std::filesystem::absolute(input).parent_path();
  const bool beside = ::access(folder.c_str(), W_OK) == 0;
  return (beside ? input : input.filename()).string() + ".rejects.csv";
}

}  // namespace

ImportReport::ImportReport(ReportChoices choices, std::optional<std::uint64_t> total_bytes)
    : choices_(std::move(choices)),
      rejects_path_(choices_.rejects_path),
      progress_("rows", total_bytes) {
  if (rejects_path_.empty()) {
    if (!choices_.dry_run) rejects_path_ = default_rejects_path(choices_.input_path);
    return;
  }
  std::error_code ignored;
  const std::string input = choices_.input_path == "-" ? "/dev/stdin" : choices_.input_path;
  if (std::filesystem::equivalent(input, rejects_path_, ignored)) {
    throw UsageError("--rejects must not name the file that is being imported");
  }
  // A path that cannot be written is better found now than an hour in.
  rejects_file_.emplace(rejects_path_).write(kRejectsHeader);
}

void ImportReport::warn(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) {
    progress_.clear();
    fmt::print(stderr, "warning: {}\n", printable(warning));
    warnings_.push_back(warning);
  }
}

void ImportReport::reject(std::vector<Reject> rejects) {
  if (rejects.empty()) return;
  std::sort(rejects.begin(), rejects.end(), [](const Reject& a, const Reject& b) {
    return std::tie(a.line, a.reason) < std::tie(b.line, b.reason);
  });
  std::string rows;
  CsvWriter writer(rows);
  for (const Reject& each : rejects) {
    writer.row({std::to_string(each.line), each.reason, each.row_text});
    if (rejects_path_.empty() || ++rejects_shown_ <= kRejectsShown) {
      progress_.clear();
      fmt::print(stderr, "line {}: {}\n", each.line, printable(each.reason));
    }
  }
  if (rejects_path_.empty()) return;
  if (!rejects_file_) rejects_file_.emplace(rejects_path_).write(kRejectsHeader);
  rejects_file_->write(rows);
}

// After a clean rerun, an earlier run's rejects would mislead.
void ImportReport::remove_stale_rejects() const {
  std::string header(kRejectsHeader.size(), '\0');
  std::ifstream(rejects_path_).read(header.data(), static_cast<std::streamsize>(header.size()));
  if (header == kRejectsHeader) std::remove(rejects_path_.c_str());
}

void ImportReport::summarise(std::string_view format, std::uint64_t rows,
                             const ImportCounts& counts, bool complete) {
  progress_.clear();
  if (complete && !rejects_file_) remove_stale_rejects();
  if (counts.differing > 0) {
    warn(
        {"links that were already there keep their own owner, expiry, title and tags; the file "
         "has others for " +
         with_thousands(counts.differing)});
  }
  const bool has_rejects_file = rejects_file_ && counts.rejected > 0;
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - started_;
  if (choices_.json) {
    print_json({{"format", format},
                {"dry_run", choices_.dry_run},
                {"complete", complete},
                {"rows", rows},
                {"imported", counts.imported},
                {"imported_not_live", counts.not_live},
                {"unchanged", counts.unchanged},
                {"rejected", counts.rejected},
                {"rejects_file", has_rejects_file ? Json(rejects_path_) : Json()},
                {"warnings", warnings_},
                {"seconds", elapsed.count()}});
    return;
  }
  fmt::print("Read {} row{} of {} in {:.1f} s{}.\n", with_thousands(rows), rows == 1 ? "" : "s",
             format, elapsed.count(), complete ? "" : ", then stopped");
  fmt::print(
      "{} {}{}, {} already there, {} rejected.\n", with_thousands(counts.imported),
      choices_.dry_run ? "would be imported" : "imported",
      counts.not_live > 0 ? " (" + with_thousands(counts.not_live) + " disabled or expired)" : "",
      with_thousands(counts.unchanged), with_thousands(counts.rejected));
  if (has_rejects_file) fmt::print("The rejected rows are in {}\n", printable(rejects_path_));
  if (choices_.dry_run) fmt::print("This was a dry run: no link was written.\n");
  if (!complete && !choices_.dry_run) fmt::print("It is safe to import the same file again.\n");
  std::fflush(stdout);
}

}  // namespace edgelink
