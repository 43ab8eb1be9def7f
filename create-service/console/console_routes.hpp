#pragma once

#include "create-service/api/router.hpp"

namespace edgelink {

// The web console's page and files.
std::vector<Route> console_routes();

}  // namespace edgelink
