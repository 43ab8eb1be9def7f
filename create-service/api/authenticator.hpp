#pragma once

#include <chrono>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "create-service/abuse/rate_limits.hpp"
#include "create-service/api/request.hpp"
#include "create-service/base/crypto.hpp"
#include "create-service/keys/keys.hpp"

namespace edgelink {

// Turns a request's API key into its Caller. A good key is remembered for a second, which is how
// long a revocation may take.
class Authenticator {
 public:
  Authenticator(Database& database, RateLimits& limits) : database_(database), limits_(limits) {}

  // Does not block. False if only look_up() can tell.
  bool recognise(std::string_view secret, Request& request) {
    const std::string hash = sha256(secret);
    const std::lock_guard lock(mutex_);
    const auto found = by_hash_.find(hash);
    if (found == by_hash_.end()) return false;
    KnownKey& key = found->second;
    const auto age = Clock::now() - key.read_at;
    if (age >= kKeyLifetime) return false;
    // One request reads a busy key again early, so that the others never have to.
    if (age >= kKeyLifetime / 2 && !std::exchange(key.is_refreshing, true)) return false;
    request.caller = key.caller;
    return true;
  }

  // Asks the database. Throws a 401 Problem, or a 429 if the address has failed too often.
  void look_up(std::string_view secret, Request& request) {
    const std::string hash = sha256(secret);
    // Others at the same address may fail often. That must not lock out a key that is in use.
    if (!was_good(hash)) limits_.admit_authentication(request.client_address);
    const auto read_at = Clock::now();
    const auto caller = secret.empty() ? std::nullopt : find_caller(database_, hash);
    {
      const std::lock_guard lock(mutex_);
      by_hash_.erase(hash);
      if (caller) {
        if (by_hash_.size() == kMaxKnownKeys) by_hash_.erase(by_hash_.begin());
        by_hash_[hash] = {*caller, read_at};
        request.caller = *caller;
        return;
      }
    }
    limits_.count_failed_authentication(request.client_address);
    throw unauthorised(secret.empty() ? "send an API key as \"Authorization: Bearer KEY\""
                                      : "the API key is unknown or has been revoked");
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr Duration kKeyLifetime{1000};
  static constexpr std::size_t kMaxKnownKeys = 10'000;

  struct KnownKey {
    Caller caller;
    Clock::time_point read_at;
    bool is_refreshing = false;
  };

  bool was_good(const std::string& hash) {
    const std::lock_guard lock(mutex_);
    return by_hash_.contains(hash);
  }

  Database& database_;
  RateLimits& limits_;
  std::mutex mutex_;
  std::unordered_map<std::string, KnownKey> by_hash_;
};

}  // namespace edgelink
