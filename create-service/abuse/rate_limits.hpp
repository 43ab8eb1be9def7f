#pragma once

#include <cstdint>

#include "create-service/abuse/window_counters.hpp"
#include "create-service/api/request.hpp"

namespace edgelink {

class Service;

// Limits on creating links and on failing to authenticate. Thread-safe; get it from the Service.
class RateLimits {
 public:
  explicit RateLimits(Service& service);

  // If so, take_creates() returns at once with nothing, and may be called on the network thread.
  bool is_exempt(const Caller& caller) const;

  // Counts `count` creates against the request's key and its address: all of them, or none. Returns
  // the RateLimit headers for the reply, or throws a Problem: 429, or 400 if `count` is more than a
  // whole limit. May wait briefly for Redis.
  Headers take_creates(const Request& request, std::int64_t count);

  // Throws a 429 Problem if the request's address has failed too often. It asks Redis nothing:
  // this instance learns the shared count whenever it counts a failure.
  void admit_authentication(const Request& request);
  void count_failed_authentication(const Request& request);

 private:
  Quota authentication_quota(const Request& request) const;

  Rate per_key_;
  Rate per_address_;
  Rate failed_authentication_;
  WindowCounters counters_;
};

}  // namespace edgelink
