#pragma once

#include "create-service/base/time.hpp"
#include "create-service/postgres/postgres.hpp"
#include "create-service/redis/redis.hpp"

namespace edgelink {

// Updating a link's total costs the same however often it was clicked in a round, so a busy stream
// is read less often, down to this.
inline constexpr Duration kLongestClickRound{5000};

// If a round is due, moves the batches in the click stream to the queue, each at most once. Any
// number of instances may call it. Returns whether the next round is due at once.
bool take_in_clicks(Database& database, Redis& redis, Duration interval);

}  // namespace edgelink
