#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "create-service/base/jobs.hpp"
#include "create-service/clicks/click_shards.hpp"

// Rewriting a link's day costs the same however many clicks are added to it. So counted clicks
// first go into a journal, and while the edges are busy each bucket of it is merged into the links'
// hours and days only once in kClickBuckets rounds. A link's stats read its bucket too.

namespace edgelink {

// A link with this many rows in one round is hot. Its rows would swell its bucket, which every
// reader of that bucket pays for, and are enough to be worth a rewrite. So they are due at once.
inline constexpr std::size_t kRowsOfHotLink = 32;

// Every click before `after_ms` has been appended before.
void append_to_journal(Connection& connection, const std::vector<LinkRows>& links,
                       std::int64_t after_ms);

// A link's clicks that are not yet in its hours and days.
class JournalledClicks {
 public:
  JournalledClicks(Connection& connection, LinkKey key);

  std::span<const ClickRow> rows() const { return clicks_.rows; }

  // Whether all of them are still in the journal now.
  bool are_unmerged(Database& database) const;

 private:
  int bucket_;
  std::vector<std::int64_t> ids_;
  DecodedClicks clicks_;
};

// Merges all that the journal holds now, whether or not it is due.
void merge_journal(Database& database);

// The job that merges what is due. Any number of instances may run it.
Job click_journal_job(Database& database, Duration interval);

}  // namespace edgelink
