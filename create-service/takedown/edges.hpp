#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "create-service/base/json_fwd.hpp"
#include "create-service/postgres/postgres.hpp"
#include "create-service/redis/redis.hpp"
#include "create-service/takedown/edge_tracker.hpp"

namespace edgelink {

// The edges, as their heartbeats in Redis show them. An edge that was heard before Redis lost its
// heartbeat counts as silent. Without Redis there are none. Throws RedisError and Unavailable.
class Edges {
 public:
  Edges(Database& database, Redis* redis) : database_(database), redis_(redis) {}

  // By name, from one more reading. Those that have signed off are left out.
  std::vector<EdgeStatus> current();

  // For a command, which has no earlier readings: watches for up to 2.5 s, until it has seen every
  // edge beat and so knows its clock.
  std::vector<EdgeStatus> observe();

  // What PostgreSQL knows of the edges, so that one is missed if Redis has lost its heartbeat.
  struct Roll {
    std::int64_t database_id = 0;
    std::vector<std::string> names;
  };

  Roll roll() const;

  // The newest seq that every edge of this database has reported. It is 0 if there is no such edge,
  // or if one is starting, cannot be read, or is on the roll without a heartbeat.
  std::int64_t applied_by_all(const Roll& roll) const;

  // Returns whether it was known. One that is alive comes back with its next heartbeat.
  bool forget(const std::string& name);

  // Takes a reading, sets the gauges and forgets the edges that have signed off or have been silent
  // for `patience`.
  void review(Duration patience);

 private:
  std::map<std::string, std::string> read_heartbeats() const;
  std::vector<EdgeStatus> read_all();

  Database& database_;
  Redis* redis_;
  std::mutex mutex_;
  EdgeTracker tracker_;
};

Json edge_json(const EdgeStatus& edge);

}  // namespace edgelink
