#include "tools/import/batch_reader.hpp"

namespace edgelink {
namespace {

// A create that wants one of a batch's codes waits for its commit, so batches stay short.
constexpr std::size_t kBatchRows = 2000;
constexpr std::size_t kBatchBytes = 2 * 1024 * 1024;

// Left by copying from a README or a chat.
bool is_code_fence(std::string_view row) {
  return row.starts_with("```") && row.find(':') == row.npos;
}

}  // namespace

bool BatchReader::next(Batch& batch) {
  batch = {};
  rows_.clear();
  for (std::size_t bytes = 0; rows_.size() < kBatchRows && bytes < kBatchBytes;) {
    if (!source_.next(rows_.emplace_back())) {
      rows_.pop_back();
      break;
    }
    if (is_code_fence(rows_.back().text)) {
      rows_.pop_back();
      continue;
    }
    checker_.look_ahead(rows_.back());
    bytes += rows_.back().text.size();
    if (source_.would_wait()) break;
  }
  batch.links.reserve(rows_.size());
  checker_.start_batch();
  for (const SourceRow& row : rows_) {
    checker_.check(row, batch);
  }
  rows_read_ += rows_.size();
  return !rows_.empty();
}

}  // namespace edgelink
