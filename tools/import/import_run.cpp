#include "tools/import/import_run.hpp"

#include <exception>
#include <future>
#include <string>
#include <utility>

namespace edgelink {
namespace {

// A create that wants one of a batch's codes waits for its commit, so batches stay short.
constexpr std::size_t kBatchRows = 2000;
constexpr std::size_t kBatchBytes = 2 * 1024 * 1024;

// False, with an empty batch, at the end.
bool read_batch(const ImportRun& run, Batch& batch, std::uint64_t& rows_read) {
  std::vector<SourceRow> rows;
  rows.reserve(kBatchRows);
  SourceRow row;
  for (std::size_t bytes = 0;
       rows.size() < kBatchRows && bytes < kBatchBytes && run.source.next(row);) {
    // Left by copying from a README or a chat.
    if (row.text.starts_with("```") && row.text.find(':') == std::string::npos) continue;
    run.checker.look_ahead(row);
    bytes += row.text.size();
    rows.push_back(std::move(row));
    if (run.source.would_wait()) break;
  }
  batch.links.reserve(rows.size());
  run.checker.start_batch();
  for (const SourceRow& each : rows) {
    run.checker.check(each, batch);
  }
  rows_read += rows.size();
  return !rows.empty();
}

void report_batch(const ImportRun& run, Batch batch, ImportCounts& counts) {
  for (const std::string& kept : batch.kept) {
    run.warnings.add({"kept", kept}, kept);
  }
  run.report.warn(run.warnings.take());
  counts.rejected += batch.rejects.size();
  run.report.reject(std::move(batch.rejects));
}

// Reads the next batch while another thread writes the last.
void pump_batches(const ImportRun& run, ImportCounts& counts) {
  std::future<Batch> writing;
  const auto finish_writing = [&] {
    run.report.warn(run.warnings.take());
    if (writing.valid()) report_batch(run, writing.get(), counts);
  };
  try {
    for (Batch batch; read_batch(run, batch, counts.rows);) {
      finish_writing();
      run.show_progress(counts.rows);
      writing = std::async(std::launch::async, [&, own = std::exchange(batch, {})]() mutable {
        run.deferred.add(own);
        run.sink.take(own, counts);
        return std::move(own);
      });
    }
  } catch (const InputError&) {
    finish_writing();
    throw;
  }
  finish_writing();
}

}  // namespace

ImportCounts ImportRun::run(std::string_view format) const {
  ImportCounts counts;
  try {
    pump_batches(*this, counts);
    for (Batch batch; deferred.next(batch);) {
      sink.take(batch, counts);
      report_batch(*this, std::exchange(batch, {}), counts);
    }
  } catch (const std::exception&) {
    if (counts.rows > 0) report.summarise(format, counts, false);
    throw;
  }
  report.summarise(format, counts, true);
  return counts;
}

}  // namespace edgelink
