#pragma once

#include <cstdint>

#include "create-service/abuse/window_counters.hpp"
#include "create-service/base/problem.hpp"
#include "create-service/keys/caller.hpp"
#include "create-service/redis/redis.hpp"

namespace edgelink {

class Settings;

// Limits on creating links and on failing to authenticate. Thread-safe.
class RateLimits {
 public:
  // `redis` may be null.
  RateLimits(const Settings& settings, Redis* redis);

  // If so, take_creates() returns at once with nothing, and may be called on the network thread.
  bool is_exempt(const Caller& caller) const;

  // Counts `count` creates against the caller's key and address: all of them, or none. Returns
  // the RateLimit headers for the reply, or throws a Problem: 429, or 400 if `count` is more than a
  // whole limit. May wait briefly for Redis.
  Headers take_creates(const Caller& caller, const std::string& address, std::int64_t count);

  // Throws a 429 Problem if the address has failed too often. It asks Redis nothing:
  // this instance learns the shared count whenever it counts a failure.
  void admit_authentication(const std::string& address);
  void count_failed_authentication(const std::string& address);

 private:
  Rate per_key_;
  Rate per_address_;
  Rate failed_authentication_;
  WindowCounters counters_;
};

}  // namespace edgelink
