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

// Empty if no file can be written. Every reject is then printed.
std::string default_rejects_path(const std::filesystem::path& input) {
  std::error_code ignored;
  const bool is_file = input != "-" && std::filesystem::is_regular_file(input, ignored);
  if (is_file && ::access(std::filesystem::absolute(input).parent_path().c_str(), W_OK) == 0)
    return input.string() + ".rejects.csv";
  if (::access(".", W_OK) != 0) return {};
  return is_file ? input.filename().string() + ".rejects.csv"
                 : fmt::format("import-{}.rejects.csv", unix_ms(current_time()));
}

// After a clean rerun, an earlier run's rejects would mislead.
void remove_stale_rejects(const std::string& path) {
  std::string header(kRejectsHeader.size(), '\0');
  std::ifstream(path).read(header.data(), std::ssize(header));
  if (header == kRejectsHeader) std::remove(path.c_str());
}

}  // namespace

ImportReport::ImportReport(const ImportChoices& choices, const Arguments& arguments)
    : choices_(choices),
      json_(arguments.has("--json")),
      rejects_path_(arguments.text("--rejects")) {
  warnings.show = [this](const std::string& warning) { tell("warning: " + warning); };
  const std::string& input = arguments.text("FILE");
  if (rejects_path_.empty()) {
    if (choices_.writes()) rejects_path_ = default_rejects_path(input);
    return;
  }
  std::error_code ignored;
  if (std::filesystem::equivalent(input == "-" ? "/dev/stdin" : input, rejects_path_, ignored)) {
    throw UsageError("--rejects must not name the file that is being imported");
  }
  // A path that cannot be written is better found now than an hour in.
  rejects_file_.emplace(rejects_path_).write(kRejectsHeader);
}

void ImportReport::tell(const std::string& news, std::FILE* stream) {
  progress.clear();
  fmt::print(stream, "{}\n", printable(news));
}

void ImportReport::add(Batch batch) {
  counts.kept += batch.kept.size();
  for (const std::string& kept : batch.kept) {
    warnings.say({"kept", kept}, "{}", kept);
  }
  std::ranges::sort(batch.rejects, [](const Reject& a, const Reject& b) {
    return std::tie(a.line, a.reason) < std::tie(b.line, b.reason);
  });
  std::string rows;
  CsvWriter writer(rows);
  for (const Reject& each : batch.rejects) {
    writer.row({std::to_string(each.line), each.reason, each.row_text});
    if (++counts.rejected <= kRejectsShown || rejects_path_.empty()) {
      // For --verify, the rejects are the result.
      tell(fmt::format("line {}: {}", each.line, each.reason),
           choices_.verifies() && !json_ ? stdout : stderr);
    }
  }
  if (rows.empty() || rejects_path_.empty()) return;
  if (!rejects_file_) rejects_file_.emplace(rejects_path_).write(kRejectsHeader);
  rejects_file_->write(rows);
}

void ImportReport::print_counts() const {
  if (choices_.verifies()) {
    fmt::print("The edge agrees on {}, and differs on {}.\n", with_thousands(counts.unchanged),
               with_thousands(counts.rejected));
    return;
  }
  const char* const would_be = choices_.dry_run ? "would be " : "";
  fmt::print(
      "{} {}imported{}, {}{} already there, {} rejected.\n", with_thousands(counts.imported),
      would_be,
      counts.not_live > 0 ? " (" + with_thousands(counts.not_live) + " disabled or expired)" : "",
      choices_.update ? fmt::format("{} {}updated, ", with_thousands(counts.updated), would_be)
                      : "",
      with_thousands(counts.unchanged), with_thousands(counts.rejected));
  if (!choices_.update) return;
  fmt::print("Clicks that {}added: {}. Links that keep a change made here: {}.\n",
             choices_.dry_run ? would_be : "were ", with_thousands(counts.clicks_added),
             with_thousands(counts.kept));
}

void ImportReport::summarise(std::string_view format, bool complete) {
  progress.clear();
  if (complete && !rejects_file_) remove_stale_rejects(rejects_path_);
  if (counts.differing > 0) {
    warnings.say(
        {"differing"},
        "links that were already there keep their own owner, expiry, title and tags; the file has "
        "others for {}{}",
        with_thousands(counts.differing),
        choices_.update
            ? ""
            : ". Pass --update to catch up with the file; only `edgelink transfer` changes an "
              "owner");
  }
  const bool has_rejects_file = rejects_file_ && counts.rejected > 0;
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - started_;
  if (json_) {
    print_json({{"format", format},
                {"dry_run", choices_.dry_run},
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
                {"warnings", warnings.said},
                {"seconds", elapsed.count()}});
    return;
  }
  fmt::print("Read {} row{} of {} in {:.1f} s{}.\n", with_thousands(counts.rows),
             counts.rows == 1 ? "" : "s", format, elapsed.count(),
             complete ? "" : ", then stopped");
  print_counts();
  if (has_rejects_file) fmt::print("The rejected rows are in {}\n", printable(rejects_path_));
  if (choices_.dry_run) fmt::print("This was a dry run: no link was written.\n");
  if (!complete && choices_.writes()) fmt::print("It is safe to run the same command again.\n");
  std::fflush(stdout);
}

}  // namespace edgelink
