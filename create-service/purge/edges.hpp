#pragma once

#include <string>
#include <vector>

#include "create-service/base/json_fwd.hpp"
#include "create-service/purge/edge_tracker.hpp"

namespace edgelink {

class Service;

// These read the heartbeats in Redis. An edge that was heard before Redis lost its heartbeat counts
// as silent. Without Redis there are no edges. They throw RedisError and Unavailable.

// By name, from one more reading.
std::vector<EdgeStatus> current_edges(Service& service);

// For a command, which has no earlier readings: watches for up to 2.5 s, until it has seen every
// edge beat and so knows its clock.
std::vector<EdgeStatus> observe_edges(Service& service);

// Returns whether it was known. One that is alive comes back with its next heartbeat.
bool forget_edge(Service& service, const std::string& name);

// Takes a reading, sets the gauges and forgets the edges that have been silent for too long.
void review_edges(Service& service);

Json edge_json(const EdgeStatus& edge);

}  // namespace edgelink
