#pragma once

#include <stop_token>

#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// Makes the counts follow the links' events. A total gets its link's new owner, a renamed tag takes
// its sums along, and those of a tag that only erased links had are deleted.
void follow_link_events(Database& database, const std::stop_token& stop);

}  // namespace edgelink
