#pragma once

#include "create-service/api/create_intake.hpp"
#include "create-service/api/routes/link_routes.hpp"
#include "create-service/links/create/link_creator.hpp"
#include "create-service/links/domains/domain_changes.hpp"

namespace edgelink {

// The routes of our own API, by resource. What each is handed must outlive its routes.
std::vector<Route> health_routes(Database& database);
std::vector<Route> key_routes(Database& database, const Links& links, const Domains& domains);
std::vector<Route> domain_routes(const DomainChanges& changes);
std::vector<Route> create_routes(CreateIntake& intake, const LinkCreator& creator,
                                 const Domains& domains);

}  // namespace edgelink
