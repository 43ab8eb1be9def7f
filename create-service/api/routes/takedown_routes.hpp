#pragma once

#include "create-service/api/routes/link_routes.hpp"
#include "create-service/takedown/takedown.hpp"

namespace edgelink {

std::vector<Route> takedown_routes(const Links& links, const Takedowns& takedowns,
                                   const Domains& domains);

}  // namespace edgelink
