#pragma once

#include <cstdint>
#include <vector>

#include "tools/import/row_checker.hpp"

namespace edgelink {

// From rows to batches of checked links, in bounded memory. Throws InputError.
class BatchReader {
 public:
  BatchReader(RowSource& source, RowChecker& checker) : source_(source), checker_(checker) {}

  // False, with an empty batch, at the end.
  bool next(Batch& batch);

  std::uint64_t rows_read() const { return rows_read_; }

 private:
  RowSource& source_;
  RowChecker& checker_;
  std::vector<SourceRow> rows_;
  std::uint64_t rows_read_ = 0;
};

}  // namespace edgelink
