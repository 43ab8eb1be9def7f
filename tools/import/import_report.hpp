#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/base/files/output_file.hpp"
#include "create-service/base/files/progress.hpp"
#include "tools/cli/command.hpp"
#include "tools/import/batch.hpp"

namespace edgelink {

// What an import tells its user: progress, warnings, rejected rows and a summary.
class ImportReport {
 public:
  explicit ImportReport(const Arguments& arguments);

  // `done` and `total` are in any one unit.
  void show_progress(std::uint64_t done, std::optional<std::uint64_t> total, std::uint64_t rows);
  // Unlike a warning, it is not in the summary.
  void tell(const std::string& news);
  void warn(const std::vector<std::string>& warnings);
  void reject(std::vector<Reject> rejects);
  // `complete` is false if an error stopped the import.
  void summarise(std::string_view format, const ImportCounts& counts, bool complete);

 private:
  void remove_stale_rejects() const;
  void print_counts(const ImportCounts& counts) const;

  const bool dry_run_;
  const bool json_;
  const bool update_;
  const bool verify_;         // the rejects are the links that differ
  std::string rejects_path_;  // empty if rejects are only printed
  std::optional<OutputFile> rejects_file_;
  std::uint64_t rejects_shown_ = 0;
  std::vector<std::string> warnings_;
  Progress progress_{"rows", std::nullopt};
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

}  // namespace edgelink
