#pragma once

#include <string>

#include "tools/up/supervisor.hpp"

// Each server takes a free loopback port and asks for a password, since other users of the machine
// can reach loopback too.
namespace edgelink {

struct PrivatePostgres {
  std::string location;  // a conninfo without user or password
  std::string conninfo;  // the superuser's
};

PrivatePostgres start_private_postgres(Supervisor& supervisor, const Workspace& workspace);

// Returns its URL.
std::string start_private_redis(Supervisor& supervisor, const Workspace& workspace);

}  // namespace edgelink
