#pragma once

#include "create-service/api/routes/link_routes.hpp"
#include "create-service/clicks/stats.hpp"

namespace edgelink {

std::vector<Route> stats_routes(const Links& links, const ClickStats& stats);

// For CDNs to push their logs to.
std::vector<Route> click_log_routes(const ClickStats& clicks);

}  // namespace edgelink
