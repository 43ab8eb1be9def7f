#pragma once

#include "create-service/abuse/rate_limits.hpp"
#include "create-service/api/router.hpp"
#include "create-service/links/links.hpp"

namespace edgelink {

std::vector<Route> owner_routes(Database& database);
std::vector<Route> link_routes(const Links& links, const Domains& domains);
std::vector<Route> edit_routes(const Links& links, RateLimits& limits, const Domains& domains);

// The link that a request's {code} and ?domain= name, if its caller may see it.
Link requested_link(const Links& links, const Request& request);

// The caller, and the reason in the query or in a body that has nothing else.
Attribution attribution_of(const Request& request);

// The link, with its revision as the ETag.
Response link_response(const Link& link, const Domains& domains);

// About the most links that one request changes. Its answer says whether to send it again.
inline constexpr std::int64_t kMaxLinksPerRequest = 20'000;

}  // namespace edgelink
