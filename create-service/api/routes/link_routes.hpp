#pragma once

#include <vector>

#include "create-service/api/router.hpp"

namespace edgelink {

// The routes that create, find, disable and restore links.
std::vector<Route> link_routes();

}  // namespace edgelink
