#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "nginx-module/backends/redis_client.hpp"
#include "nginx-module/lookup/zone.hpp"

namespace edgelink {

// What a proof must know of an edge's configuration, over all its locations.
struct EdgeReach {
  static constexpr std::int64_t kForGoodMs = 3650 * 86'400'000LL;
  static constexpr std::int64_t kLongestRecordLifeMs = 6 * 86'400'000LL;  // in Redis

  std::int64_t redirects_for_ms = 0;  // after it is cut off
  std::string_view cdn;               // a profile whose CDN may keep its answers, or ""
};

// What an edge tells the service about itself. `name` holds nothing that JSON must escape.
std::string heartbeat_json(std::string_view name, const EdgeReach& reach,
                           std::int64_t postgres_address, Zone& zone, const Clock& clock,
                           bool stopped);

void store_heartbeat(RedisClient& redis, std::string_view redis_user, std::string_view name,
                     std::string_view json);

}  // namespace edgelink
