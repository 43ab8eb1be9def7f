#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "common/timeline.hpp"

namespace edgelink {

// A Redis serves one live timeline. That timeline's service says so in this key, every second.
inline constexpr std::string_view kRedisClaimKey = "edgelink:timeline";
inline constexpr std::int64_t kRedisClaimRenewalMs = 1000;

struct RedisClaim {
  static RedisClaim parse(std::string_view text);
  std::string text() const;

  Lineage lineage;
  std::int64_t renewals = 0;
  std::int64_t retries = 0;  // times that its service was running, but could not reach the database
  // Where the service and the edges reach this database, each as postgres_address() gives it. They
  // are all that an edge can go by if it starts while PostgreSQL is down.
  std::set<std::int64_t> addresses;
};

// A hash, since not everyone who may read Redis should learn where PostgreSQL is. Loopback and
// sockets lead to another server on each machine, so for those it covers this machine's name too.
std::int64_t postgres_address(std::string_view host_and_port, std::string_view database_name);

// Why Redis is not used, and what to do about it.
inline constexpr const char* kRedisOfACopy =
    "this Redis serves another running copy of this database; give each copy a Redis of its own, "
    "or stop the other and restart this one";
inline constexpr const char* kRedisOfAStranger =
    "this Redis serves another database; give each database a Redis of its own, or empty it if the "
    "other is gone for good";

}  // namespace edgelink
