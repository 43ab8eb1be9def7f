#pragma once

#include <vector>

#include "create-service/api/router.hpp"

namespace edgelink {

std::vector<Route> stats_routes();

}  // namespace edgelink
