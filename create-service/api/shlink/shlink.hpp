#pragma once

#include <vector>

#include "create-service/api/dialect.hpp"
#include "create-service/api/operations.hpp"
#include "create-service/api/router.hpp"

// Shlink's REST API, under /rest. docs/reference/other-apis.md says how much of it works.

namespace edgelink::shlink {

extern const Dialect kDialect;

// The operations must outlive the routes.
std::vector<Route> routes(const Operations& operations);

// The parts of routes().
std::vector<Route> short_url_routes(const Operations& operations);
std::vector<Route> listing_routes(const Operations& operations);

}  // namespace edgelink::shlink
