#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/links/domains/domains.hpp"
#include "tools/up/supervisor.hpp"

namespace edgelink {

// Throws, naming the port and the option that changes it, unless it can be listened on.
void require_free_port(std::uint16_t port, std::string_view option);

bool port_is_listening(std::uint16_t port);

// PostgreSQL and Redis each take a free loopback port. They ask for a password, since other users
// of the machine can reach loopback too.
struct PrivatePostgres {
  std::string location;  // a conninfo without user or password
  std::string conninfo;  // the superuser's
};

PrivatePostgres start_private_postgres(Supervisor& supervisor, const Workspace& workspace);

// Returns its URL.
std::string start_private_redis(Supervisor& supervisor, const Workspace& workspace);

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
