#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// An edge's last heartbeat, kept so that a Redis that loses its data hides no edge.
struct HeardEdge {
  std::string name;
  std::int64_t database_id = 0;
  std::int64_t log_seq = 0;
  Time heard_at;
};

// What an edge that reads this database reports as its `database_id`.
std::int64_t read_database_id(Database& database);

// Skips the edges of other databases, and writes each row at most every 10 s.
void remember_edges(Database& database, const std::vector<HeardEdge>& edges);

// None was heard later than `now`: a row from before the clock was set back is corrected.
std::vector<HeardEdge> heard_edges(Database& database, Time now);

// Returns whether it was there.
bool forget_heard_edge(Database& database, const std::string& name);

}  // namespace edgelink
