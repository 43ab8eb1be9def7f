#pragma once

#include "create-service/base/jobs.hpp"
#include "create-service/base/settings.hpp"
#include "create-service/postgres/postgres.hpp"
#include "create-service/redis/redis.hpp"

namespace edgelink {

// Updating a link's total costs the same however often it was clicked in a round, so a busy stream
// is read less often, down to this.
inline constexpr Duration kLongestClickRound{5000};

// The job that counts the batches in the click stream, each at most once. Any number of instances
// may run it, and one takes each round.
Job click_intake_job(const Settings& settings, Database& database, Redis& redis);

}  // namespace edgelink
