#pragma once

#include <stop_token>

#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// Release 1.0.0 counted by link only. This sums its days by group, the newest first, under the
// owners and tags that the links have now. Any number of instances may call it.
void group_older_clicks(Database& database, const std::stop_token& stop);

}  // namespace edgelink
