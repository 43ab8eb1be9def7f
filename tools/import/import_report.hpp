#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "create-service/base/files/output_file.hpp"
#include "create-service/base/files/progress.hpp"
#include "tools/cli/command.hpp"
#include "tools/import/import_run.hpp"

namespace edgelink {

// What an import tells its user: progress, warnings, rejected rows and a summary.
class ImportReport {
 public:
  ImportReport(const ImportChoices& choices, const Arguments& arguments);

  ImportCounts counts;
  Warnings warnings;
  Progress progress{"rows", std::nullopt};

  // Unlike a warning, it is not in the summary.
  void tell(const std::string& news, std::FILE* stream = stderr);
  // Once the batch is written: its rejects, and the links that --update has left alone.
  void add(Batch batch);
  // `complete` is false if an error stopped the import.
  void summarise(std::string_view format, bool complete);

 private:
  void print_counts() const;

  const ImportChoices& choices_;
  const bool json_;
  std::string rejects_path_;  // empty if rejects are only printed
  std::optional<OutputFile> rejects_file_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

}  // namespace edgelink
