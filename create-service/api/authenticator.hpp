#pragma once

#include <chrono>
#include <mutex>
#include <string>
#include <unordered_map>

#include "create-service/api/request.hpp"
#include "create-service/base/service.hpp"

namespace edgelink {

// Turns a request's Bearer key into its Caller. A good key is remembered for a second, which is
// how long a revocation may take.
class Authenticator {
 public:
  explicit Authenticator(Service& service) : service_(service) {}

  // Does not block. False if only look_up() can tell.
  bool recognise(Request& request);

  // Asks the database. Throws a 401 Problem, or what an AuthenticationGuard throws.
  void look_up(Request& request);

 private:
  using Clock = std::chrono::steady_clock;

  struct KnownKey {
    Caller caller;
    Clock::time_point read_at;
    bool is_refreshing = false;
  };

  bool was_good(const std::string& hash);

  Service& service_;
  std::mutex mutex_;
  std::unordered_map<std::string, KnownKey> by_hash_;
};

}  // namespace edgelink
