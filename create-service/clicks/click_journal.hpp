#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "create-service/base/jobs.hpp"
#include "create-service/clicks/click_shards.hpp"

// Rewriting a link's day costs the same however many clicks are added to it. So counted clicks
// first go into a journal, and while the edges are busy each bucket of it is merged into the links'
// hours and days only once in kBucketsPerShard rounds. A link's stats read its bucket too.

namespace edgelink {

// Takes each link's rows. Every click before `after_ms` has been appended before.
void append_to_journal(Connection& connection, const std::vector<std::span<const ClickRow>>& links,
                       std::int64_t after_ms);

// The link's clicks that are not yet in its hours and days.
DecodedClicks journalled_clicks(Connection& connection, LinkKey key);

// Merges all that the journal holds now, whether or not it is due.
void merge_journal(Database& database);

// The job that merges what is due. Any number of instances may run it.
Job click_journal_job(Database& database, Duration interval);

}  // namespace edgelink
