#pragma once

#include <vector>

#include "create-service/api/dialect.hpp"
#include "create-service/api/operations.hpp"
#include "create-service/api/router.hpp"

// YOURLS's API, at /yourls-api.php. docs/reference/other-apis.md says how much of it works.

namespace edgelink::yourls {

extern const Dialect kDialect;

// The operations must outlive the routes. With `unique_urls`, a URL gets only one keyword.
std::vector<Route> routes(const Operations& operations, bool unique_urls);

}  // namespace edgelink::yourls
