#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "common/click_batch.hpp"
#include "common/hash.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// Links are spread over buckets by their code, and buckets over shards. Different instances can
// count different shards at once. Rows in the database carry these numbers, so they are fixed.
inline constexpr int kClickShards = 4;
inline constexpr int kBucketsPerShard = 128;
inline constexpr int kClickBuckets = kClickShards * kBucketsPerShard;
// Has the groups' sums of what release 1.0.0 counted.
inline constexpr int kOlderShard = -1;

inline int click_bucket(LinkKey key) {
  return static_cast<int>(hash_bytes(key.code, 0) % kClickBuckets);
}

inline int click_shard(LinkKey key) {
  return click_bucket(key) / kBucketsPerShard;
}

// A transaction that changes counts. Its locks are held until it ends.
class ClickTransaction {
 public:
  // The first number of each of these advisory locks; the second is a shard.
  enum Lock : std::int32_t {
    kCounting = 0x636C6B31,  // a shard's queue, totals and groups
    kMerging = 0x636C6B32,   // a shard's journal, and its links' hours and days
    kPruning = 0x636C6B33,
  };

  explicit ClickTransaction(Connection& connection);

  void lock(Lock lock, int shard);
  bool try_lock(Lock lock, int shard);
  // Waits for kCounting on every shard but kOlderShard.
  void lock_all_counting();

  // The row of click_progress. Its lock guards the ids of batches and of hits in CDN logs.
  struct Progress {
    std::int64_t complete_through_ms = 0;
    std::int64_t ids_pruned_before_ms = 0;
    std::int64_t log_hits_pruned_before = 0;  // Unix time
    std::int64_t database_time_ms = 0;
  };
  Progress lock_progress();

  void commit() { transaction_.commit(); }

  Connection& connection;

 private:
  Transaction transaction_;
};

// Rows as the queue, the journal and the outbox store them: encoded, in pieces of at most 64 KiB.
struct EncodedClicks {
  // `number` is the shard or bucket. The rows for one number must be added one after another.
  void add(int number, const ClickRow& row);

  std::vector<Bytes> bytes() const;

  std::vector<int> numbers;
  std::vector<std::int64_t> clicks;  // bots included
  std::vector<std::string> pieces;
};

// Decoded rows, and the bytes that they point into.
struct DecodedClicks {
  void add(std::string piece) { decode_click_rows(pieces.emplace_back(std::move(piece)), rows); }

  std::deque<std::string> pieces;
  std::vector<ClickRow> rows;
};

// The rows of one link, the earliest first.
using LinkRows = std::span<const ClickRow>;

// Sorts the rows in the indexes' own order, so that neighbouring lookups share pages, and returns
// each link's.
std::vector<LinkRows> group_by_link(std::span<ClickRow> rows);

}  // namespace edgelink
