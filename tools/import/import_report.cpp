#include "tools/import/import_report.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <tuple>

#include "create-service/base/files/csv_writer.hpp"
#include "create-service/base/json.hpp"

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

ImportReport::ImportReport(const Arguments& arguments)
    : dry_run_(arguments.has("--dry-run")),
      json_(arguments.has("--json")),
      update_(arguments.has("--update")),
      verify_(arguments.has("--verify")),
      rejects_path_(arguments.text("--rejects")) {
  const std::string& input = arguments.text("FILE");
  if (rejects_path_.empty()) {
    if (!dry_run_ && !verify_) rejects_path_ = default_rejects_path(input);
    return;
  }
  std::error_code ignored;
  if (std::filesystem::equivalent(input == "-" ? "/dev/stdin" : input, rejects_path_, ignored)) {
    throw UsageError("--rejects must not name the file that is being imported");
  }
  // A path that cannot be written is better found now than an hour in.
  rejects_file_.emplace(rejects_path_).write(kRejectsHeader);
}

void ImportReport::show_progress(std::uint64_t done, std::optional<std::uint64_t> total,
                                 std::uint64_t rows) {
  progress_.set_total(total);
  progress_.update(done, rows);
}

void ImportReport::tell(const std::string& news) {
  progress_.clear();
  fmt::print(stderr, "{}\n", printable(news));
}

void ImportReport::warn(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) {
    tell("warning: " + warning);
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
      fmt::print(verify_ && !json_ ? stdout : stderr, "line {}: {}\n", each.line,
                 printable(each.reason));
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

void ImportReport::print_counts(const ImportCounts& counts) const {
  if (verify_) {
    fmt::print("The edge agrees on {}, and differs on {}.\n", with_thousands(counts.unchanged),
               with_thousands(counts.rejected));
    return;
  }
  const char* const would_be = dry_run_ ? "would be " : "";
  fmt::print(
      "{} {}imported{}, {}{} already there, {} rejected.\n", with_thousands(counts.imported),
      would_be,
      counts.not_live > 0 ? " (" + with_thousands(counts.not_live) + " disabled or expired)" : "",
      update_ ? fmt::format("{} {}updated, ", with_thousands(counts.updated), would_be) : "",
      with_thousands(counts.unchanged), with_thousands(counts.rejected));
  if (!update_) return;
  fmt::print("Clicks that {}added: {}. Links that keep a change made here: {}.\n",
             dry_run_ ? would_be : "were ", with_thousands(counts.clicks_added),
             with_thousands(counts.kept));
}

void ImportReport::summarise(std::string_view format, const ImportCounts& counts, bool complete) {
  progress_.clear();
  if (complete && !rejects_file_) remove_stale_rejects();
  if (counts.differing > 0) {
    warn(
        {"links that were already there keep their own owner, expiry, title and tags; the file "
         "has others for " +
         with_thousands(counts.differing) +
         (update_ ? ""
                  : ". Pass --update to catch up with the file; only `edgelink transfer` "
                    "changes an owner")});
  }
  const bool has_rejects_file = rejects_file_ && counts.rejected > 0;
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - started_;
  if (json_) {
    print_json({{"format", format},
                {"dry_run", dry_run_},
                {"complete", complete},
                {"rows", counts.rows},
                {"imported", counts.imported},
                {"imported_not_live", counts.not_live},
                {"unchanged", counts.unchanged},
                {"updated", counts.updated},
                {"kept", counts.kept},
                {"clicks_added", counts.clicks_added},
                {"rejected", counts.rejected},
                {"rejects_file", has_rejects_file ? Json(rejects_path_) : Json()},
                {"warnings", warnings_},
                {"seconds", elapsed.count()}});
    return;
  }
  fmt::print("Read {} row{} of {} in {:.1f} s{}.\n", with_thousands(counts.rows),
             counts.rows == 1 ? "" : "s", format, elapsed.count(),
             complete ? "" : ", then stopped");
  print_counts(counts);
  if (has_rejects_file) fmt::print("The rejected rows are in {}\n", printable(rejects_path_));
  if (dry_run_) fmt::print("This was a dry run: no link was written.\n");
  if (!complete && !dry_run_ && !verify_) {
    fmt::print("It is safe to run the same command again.\n");
  }
  std::fflush(stdout);
}

}  // namespace edgelink
