#pragma once

#include <chrono>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "create-service/abuse/rate_limits.hpp"
#include "create-service/api/request.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// Turns a request's key into its Caller. A good key is remembered for a second, which is
// how long a revocation may take.
class Authenticator {
 public:
  Authenticator(Database& database, RateLimits& limits) : database_(database), limits_(limits) {}

  // Does not block. False if only look_up() can tell.
  bool recognise(std::string_view secret, Request& request);

  // Asks the database. Throws a 401 Problem, or a 429 if the address has failed too often.
  void look_up(std::string_view secret, Request& request);

 private:
  using Clock = std::chrono::steady_clock;

  struct KnownKey {
    Caller caller;
    Clock::time_point read_at;
    bool is_refreshing = false;
  };

  bool was_good(const std::string& hash);

  Database& database_;
  RateLimits& limits_;
  std::mutex mutex_;
  std::unordered_map<std::string, KnownKey> by_hash_;
};

}  // namespace edgelink
