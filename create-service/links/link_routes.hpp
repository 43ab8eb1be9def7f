#pragma once

#include <vector>

#include "create-service/api/router.hpp"

namespace edgelink {

std::vector<Route> create_routes();

// Those, and the routes that find, disable and restore links.
std::vector<Route> link_routes();

}  // namespace edgelink
