#pragma once

#include "create-service/base/jobs.hpp"
#include "create-service/store/postgres.hpp"
#include "create-service/store/redis.hpp"

namespace edgelink {

// A link costs the same however often it was clicked in a round, so a busy stream is read less
// often, down to this.
inline constexpr Duration kLongestClickRound{5000};

// The job that counts the batches in the click stream. Any number of instances may run it.
Job click_aggregator_job(Database& database, Redis& redis, Duration interval);

}  // namespace edgelink
