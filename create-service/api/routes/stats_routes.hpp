#pragma once

#include "create-service/api/routes/link_routes.hpp"
#include "create-service/clicks/stats.hpp"

namespace edgelink {

std::vector<Route> stats_routes(const Links& links, const ClickStats& stats);

}  // namespace edgelink
