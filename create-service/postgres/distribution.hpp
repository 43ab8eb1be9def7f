#pragma once

#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// Spreading a database over the workers of a Citus cluster.

// Whether distribute() has begun on this database.
bool is_distributed(Connection& connection);

// Gives some functions and triggers their form for Citus. Call it in a transaction, and last.
void adapt_schema_to_citus(Connection& connection);

// Throws, with what is missing, unless this is a coordinator that can reach all of its workers.
void require_citus_cluster(Connection& connection);

// The tables that distribute() has yet to move.
std::vector<std::string> undistributed_tables(Connection& connection);

// Moves those one by one, and calls `on_moved` after each. A table can be
// read meanwhile, but not written.
void distribute(Connection& connection, const std::function<void(std::string_view)>& on_moved);

struct CitusWorker {
  std::string address;  // host:port
  bool answers = false;
  std::int64_t shards = 0;  // of `links`
};

// Tries a connection from the coordinator to each.
std::vector<CitusWorker> citus_workers(Connection& connection);

}  // namespace edgelink
