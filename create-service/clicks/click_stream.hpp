#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "create-service/base/time.hpp"
#include "create-service/clicks/click_losses.hpp"
#include "create-service/redis/redis.hpp"

namespace edgelink {

struct StreamEntry {
  std::string id;
  std::string batch;
  std::int64_t clicks_before = 0;
};

// The oldest entries of the click stream: as many as about 8 MiB, or 2 seconds of reading, allow.
struct StreamHead {
  explicit StreamHead(Redis& redis);

  // Call it once the entries are safe in PostgreSQL.
  void remove(Redis& redis) const;

  std::vector<StreamEntry> entries;
  bool is_whole_stream = false;
};

// How long as_of waits for a worker that has gone silent.
inline constexpr std::int64_t kSilentWriterWaitMs = 315'000;

// What the edges' workers say they have sent, which decides how far the counts are complete.
class EdgeWriters {
 public:
  // Read this before the stream, so that the stream holds all that it vouches for.
  explicit EdgeWriters(Redis& redis);

  // Stores the reports, and returns the Unix time in milliseconds before which every click was in
  // the stream by then. `round` is how much longer the silent workers have now been waited for.
  std::int64_t record(Connection& connection, Duration round) const;

  const std::vector<WriterTotal>& totals() const { return totals_; }

  // After the commit: takes the workers that are gone out of Redis.
  void forget_departed(Redis& redis) const;

 private:
  void read_total(const std::string& field, std::string_view report);

  std::int64_t read_at_ms_;
  std::vector<std::int64_t> writers_;
  std::vector<std::int64_t> sent_through_ms_;
  std::vector<WriterTotal> totals_;
  std::vector<std::string> departed_;
};

}  // namespace edgelink
