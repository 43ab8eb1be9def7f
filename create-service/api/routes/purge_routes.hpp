#pragma once

#include <vector>

#include "create-service/api/router.hpp"

namespace edgelink {

// A link's takedown, and the admins' lists of edges and purge backlogs.
std::vector<Route> purge_routes();

}  // namespace edgelink
