#pragma once

#include "create-service/api/create_intake.hpp"
#include "create-service/api/router.hpp"
#include "create-service/clicks/stats.hpp"
#include "create-service/links/domain_changes.hpp"
#include "create-service/links/link_creator.hpp"
#include "create-service/links/links.hpp"
#include "create-service/purge/takedown.hpp"

namespace edgelink {

// The routes of our own API, by resource. What each is handed must outlive its routes.
std::vector<Route> health_routes(Database& database);
std::vector<Route> key_routes(Database& database, const Links& links, const Domains& domains);
std::vector<Route> owner_routes(Database& database);
std::vector<Route> domain_routes(const DomainChanges& changes);
std::vector<Route> create_routes(CreateIntake& intake, const LinkCreator& creator,
                                 const Domains& domains);
std::vector<Route> link_routes(const Links& links, const Domains& domains);
std::vector<Route> edit_routes(const Links& links, RateLimits& limits, const Domains& domains);
std::vector<Route> takedown_routes(const Links& links, const Takedowns& takedowns,
                                   const Domains& domains);
std::vector<Route> fleet_routes(Edges& edges, Database& database);
std::vector<Route> stats_routes(const Links& links, const ClickStats& stats);

// The link that a request's {code} and ?domain= name, if its caller may see it.
Link requested_link(const Links& links, const Request& request);

// The caller, and the reason in the query or in a body that has nothing else.
Attribution attribution_of(const Request& request);

// The link, with its revision as the ETag.
Response link_response(const Link& link, const Domains& domains);

// About the most links that one request changes. Its answer says whether to send it again.
inline constexpr std::int64_t kMaxLinksPerRequest = 20'000;

}  // namespace edgelink
