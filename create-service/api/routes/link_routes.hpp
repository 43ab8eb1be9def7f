#pragma once

#include "create-service/api/router.hpp"
#include "create-service/links/links.hpp"

namespace edgelink {

std::vector<Route> link_routes(Database& database, const Links& links, const Domains& domains);

// The link that a request's {code} and ?domain= name, if its caller may see it.
Link requested_link(const Links& links, const Request& request, Scope scope = Scope::kRead);

// The reason in the query, or in a body that has nothing else.
std::string reason_in(const Request& request);

// About the most links that one request changes. Its answer says whether to send it again.
inline constexpr std::int64_t kMaxLinksPerRequest = 20'000;

}  // namespace edgelink
