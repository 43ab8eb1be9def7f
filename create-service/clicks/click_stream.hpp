#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/click_batch.hpp"
#include "create-service/postgres/postgres.hpp"
#include "create-service/redis/redis.hpp"

// A writer is an edge's worker. It adds batches to the click stream, and reports beside the stream
// how far it has sent.

namespace edgelink {

// How long as_of waits for a writer that has gone silent.
inline constexpr std::int64_t kSilentWriterWaitMs = 315'000;

struct StreamEntry {
  std::string id;
  std::string batch;
  std::int64_t clicks_before = 0;  // in its writer's earlier batches
};

struct ArrivedBatch : ClickBatch {
  std::int64_t clicks_before = 0;
};

struct StreamLoss {
  std::int64_t batches = 0;
  std::int64_t clicks = 0;
};

// The writers' reports, and the oldest entries of the stream: as many as about 8 MiB, or 2 seconds
// of reading, allow. Whoever records it holds the lock on click_progress.
class StreamHead {
 public:
  explicit StreamHead(Redis& redis);

  // Stores the reports, and returns the Unix time in milliseconds before which every click was in
  // the stream. `round` is how much longer the silent writers have now been waited for.
  std::int64_t record_reports(Connection& connection, Duration round) const;

  // Redis may evict, trim or forget entries without a word. But a writer's entries are in order, so
  // each gap in them is a loss. `batches` are those of `entries` that can be counted.
  StreamLoss record_losses(Connection& connection, const std::vector<ArrivedBatch>& batches) const;

  // After the commit: takes the entries, and the writers that are gone, out of Redis.
  void remove(Redis& redis) const;

  std::vector<StreamEntry> entries;
  bool is_whole_stream = false;

 private:
  void read_report(const std::string& field, std::string_view report);

  std::int64_t read_at_ms_ = unix_ms(current_time());
  // By writer: the time up to which it has sent its clicks, and how many those were.
  std::map<std::int64_t, std::int64_t> sent_through_ms_;
  std::map<std::int64_t, std::int64_t> sent_clicks_;
  std::vector<std::string> departed_;  // fields of the reports' hash
};

}  // namespace edgelink
