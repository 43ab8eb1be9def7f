#include "tools/import/import_run.hpp"

#include <exception>
#include <future>
#include <string>
#include <utility>

namespace edgelink {
namespace {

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
    for (Batch batch; run.reader.next(batch);) {
      finish_writing();
      run.show_progress(run.reader.rows_read());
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
    if (reader.rows_read() > 0) report.summarise(format, reader.rows_read(), counts, false);
    throw;
  }
  report.summarise(format, reader.rows_read(), counts, true);
  return counts;
}

}  // namespace edgelink
