#pragma once

#include <string>
#include <string_view>

#include "common/link_key.hpp"

namespace edgelink {

// A stream of click batches.
inline constexpr std::string_view kClickStreamKey = "edgelink:clicks";
// A hash from each edge's name to its latest heartbeat, as JSON.
inline constexpr std::string_view kHeartbeatsKey = "edgelink:edges";
// The list of domains, with a lifetime, for an edge that starts while PostgreSQL is down.
inline constexpr std::string_view kDomainListKey = "edgelink:hosts";
inline constexpr std::string_view kLinkKeyPrefix = "edgelink:link:";

// Holds the link's encoded record, always with a lifetime.
inline std::string redis_link_key(LinkKey key) {
  return std::string(kLinkKeyPrefix) + joined(key);
}

}  // namespace edgelink
