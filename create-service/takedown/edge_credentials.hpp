#pragma once

#include <string>
#include <vector>

#include "create-service/postgres/postgres.hpp"
#include "create-service/redis/redis.hpp"

namespace edgelink {

// One edge's own PostgreSQL role and Redis user. `redis` may be null. What a server refuses is left
// for the operator to do there.

struct ManualStep {
  std::string where;        // "On PostgreSQL's primary, which said ..."
  std::string what;         // never holds a password
  bool was_refused = true;  // else it is done, but may not last
};

struct EdgeCredentials {
  std::string user;  // on both servers
  std::string postgres_password;
  std::string redis_password;
  std::string redis_acl;  // as a line of redis.conf
  std::vector<ManualStep> steps;
};

// Throws a Problem for a bad name, or one that is taken.
EdgeCredentials add_edge_credentials(Database& database, Redis* redis, unsigned redis_database,
                                     const std::string& name);

struct RemovedCredentials {
  bool existed = false;
  std::vector<ManualStep> steps;
};

// Also closes the connections that were made with them, and undoes what they could have done in
// Redis to stop other edges' clicks or to slow proofs down.
RemovedCredentials remove_edge_credentials(Database& database, Redis* redis,
                                           const std::string& name);

// The names of the edges that have a role on this database.
std::vector<std::string> edges_with_credentials(Database& database);

}  // namespace edgelink
