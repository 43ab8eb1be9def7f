#pragma once

#include <string>
#include <string_view>

#include "common/redis_keys.hpp"

namespace edgelink {

// `edgelink edges add NAME` makes a PostgreSQL role and a Redis user called this plus NAME. An edge
// that signs in to Redis so knows that it may write nothing but its clicks and its heartbeat.
inline constexpr std::string_view kEdgeUserPrefix = "edgelink_edge_";

// The NAME in a user, or "" if it is not an edge's own.
inline std::string_view edge_of_user(std::string_view user) {
  return user.starts_with(kEdgeUserPrefix) ? user.substr(kEdgeUserPrefix.size()) : "";
}

// Redis guards keys and not fields, so each such NAME has a hash of heartbeats to itself.
inline std::string heartbeats_key(std::string_view edge) {
  return std::string(kHeartbeatsKey).append(edge.empty() ? "" : ":").append(edge);
}

// A set of the NAMEs that have such a hash. Edges may add to it, and nothing else.
inline constexpr std::string_view kEdgeUsersKey = "edgelink:edge_users";

}  // namespace edgelink
