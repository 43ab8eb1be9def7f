#pragma once

#include <string>
#include <vector>

#include "create-service/base/json_fwd.hpp"
#include "create-service/postgres/postgres.hpp"
#include "create-service/takedown/edge_tracker.hpp"

namespace edgelink {

// The edges, as their heartbeats in Redis show them. PostgreSQL remembers each, so one whose
// heartbeat is lost counts as silent. Without Redis there are none. Throws RedisError, Unavailable.
class Edges {
 public:
  Edges(Database& database, Redis* redis, EdgeTracker& tracker)
      : database_(database), redis_(redis), tracker_(tracker) {}

  // By name, from one more reading. Those that have signed off are left out.
  std::vector<EdgeStatus> current();

  // For a command, which has no earlier readings: watches for up to 2.5 s, until it has seen every
  // edge beat and so knows its clock.
  std::vector<EdgeStatus> observe();

  // The newest seq that every edge of this database has reported. It is 0 if there is no such edge,
  // or if one is starting or cannot be read.
  std::int64_t applied_by_all();

  // Returns whether it was known. One that is alive comes back with its next heartbeat.
  bool forget(const std::string& name);

  // Takes a reading, sets the gauges and forgets the edges that have signed off. A silent one is
  // forgotten once it can no longer redirect, but not before `patience` has passed.
  void review(Duration patience);

  // About how many links a complete edge holds.
  std::int64_t link_count() const;

 private:
  std::vector<EdgeStatus> read_all();

  Database& database_;
  Redis* redis_;
  EdgeTracker& tracker_;
};

Json edge_json(const EdgeStatus& edge, std::int64_t link_count);

}  // namespace edgelink
