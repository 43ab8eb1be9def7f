#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "tools/import/deferred_links.hpp"
#include "tools/import/import_report.hpp"
#include "tools/import/row_checker.hpp"

namespace edgelink {

// One import, from its source to its sink.
struct ImportRun {
  RowSource& source;
  RowChecker& checker;
  DeferredLinks& deferred;
  BatchSink& sink;
  Warnings& warnings;
  ImportReport& report;
  std::function<void(std::uint64_t rows)> show_progress;

  // Ends with a summary, even if it throws after some rows.
  ImportCounts run(std::string_view format) const;
};

}  // namespace edgelink
