#pragma once

#include "create-service/api/operations.hpp"
#include "create-service/clicks/stats.hpp"
#include "create-service/takedown/takedown.hpp"

namespace edgelink {

// The routes of our own API, by resource. What each is handed must outlive its routes.
std::vector<Route> health_routes(Database& database);
std::vector<Route> key_routes(Database& database, const Links& links, const Domains& domains);
std::vector<Route> domain_routes(const DomainChanges& changes);
std::vector<Route> create_routes(CreateIntake& intake, const LinkCreator& creator,
                                 const Domains& domains);
std::vector<Route> takedown_routes(const Links& links, const Takedowns& takedowns,
                                   const Domains& domains);
std::vector<Route> link_routes(Database& database, const Links& links, const Domains& domains);
std::vector<Route> stats_routes(const Links& links, const ClickStats& stats);
std::vector<Route> click_log_routes(const ClickStats& clicks);  // for CDNs to push their logs to

// The link that a request's {code} and ?domain= name, if its caller may see it.
Link requested_link(const Links& links, const Request& request, Scope scope = Scope::kRead);

// The reason in the query, or in a body that has nothing else.
std::string reason_in(const Request& request);

// A bulk change stops after about this many links. Its answer says whether to send it again.
inline constexpr std::int64_t kMaxLinksPerRequest = 20'000;

}  // namespace edgelink
