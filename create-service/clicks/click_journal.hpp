#pragma once

#include <cstddef>
#include <cstdint>
#include <stop_token>
#include <vector>

#include "common/hash.hpp"
#include "create-service/clicks/click_rows.hpp"
#include "create-service/postgres/postgres.hpp"

// Rewriting a link's day costs the same however many clicks are added to it. So counted clicks
// first go into a journal, and while the edges are busy each bucket of it is merged into the links'
// hours and days only once in kClickBuckets rounds. A link's stats read its bucket too.

namespace edgelink {

// Links are spread over the buckets by a hash of their code. Stored rows carry these numbers.
inline constexpr int kClickBuckets = 512;

inline int click_bucket(LinkKey key) {
  return static_cast<int>(hash_bytes(key.code, 0) % kClickBuckets);
}

// A link with this many rows in one round is hot. Its rows would swell its bucket, and slow the
// stats of every link in it. So they are due at once.
inline constexpr std::size_t kRowsOfHotLink = 32;

// `after_ms` is a time before which every click of an edge is already in the journal, or merged.
void append_to_journal(Connection& connection, const std::vector<LinkRows>& links,
                       std::int64_t after_ms);

// Ends a round. One that was busy gives its number of rows, and makes only the next few buckets
// due. A quiet one gives 0, and makes all due.
void advance_journal(Connection& connection, std::int64_t busy_rows);

// A link's clicks that are not yet in its hours and days.
struct JournalledClicks : DecodedClicks {
  JournalledClicks(Connection& connection, LinkKey key);

  // Whether all of them are still in the journal now.
  bool are_unmerged(Connection& connection) const;

  int bucket;
  std::vector<std::int64_t> chunk_ids;
};

// Merges all that the journal holds now, whether or not it is due.
void merge_journal(Database& database);

// Merges what is due. Any number of instances may call it.
void merge_due_buckets(Database& database, const std::stop_token& stop);

}  // namespace edgelink
