#pragma once

#include <stop_token>

#include "create-service/base/jobs.hpp"
#include "create-service/base/settings.hpp"
#include "create-service/base/time.hpp"
#include "create-service/postgres/postgres.hpp"
#include "create-service/redis/redis.hpp"

namespace edgelink {

// Updating a link's total costs the same however often it was clicked in a round, so a busy stream
// is read less often, down to this.
inline constexpr Duration kLongestClickRound{5000};

// The job that counts the batches in the click stream, each at most once. Any number of instances
// may run it, and one takes each round.
Job click_intake_job(const Settings& settings, Database& database, Redis& redis);

// Makes the counts follow the links' events. A total gets its link's new owner, a renamed tag takes
// its sums along, and those of a tag that only erased links had are deleted.
void follow_link_events(Database& database, const std::stop_token& stop);

// The start of the oldest minute, and of the oldest day, that is kept.
Time oldest_click_minute(const Settings& settings, Time now);
Time oldest_click_day(const Settings& settings, Time now);

// Deletes older minutes and days, and the ids of batches that can no longer be resent. A minute's
// clicks were added to its day and its link's total when it was written, so those keep them.
void prune_clicks(const Settings& settings, Database& database, const std::stop_token& stop);

}  // namespace edgelink
