#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "create-service/links/domains/domains.hpp"
#include "tools/up/supervisor.hpp"

namespace edgelink {

struct PrivateEdge {
  std::string module;
  std::uint16_t port = 0;
  std::string postgres;
  std::string redis;
  std::string api_url;
  std::vector<Domain> domains;
};

// Looks beside `program`, then under its prefix, then where Debian's package puts it. Throws,
// naming those places, if it is in none.
std::string find_module(const std::string& program);

void start_private_edge(Supervisor& supervisor, const Workspace& workspace,
                        const PrivateEdge& edge);

// Reloads NGINX if its configuration must change, as for a new domain whose links have a prefix.
void update_private_edge(const Workspace& workspace, const PrivateEdge& edge);

}  // namespace edgelink
