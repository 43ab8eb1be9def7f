#include "create-service/api/authenticator.hpp"

#include <utility>

#include "create-service/base/crypto.hpp"
#include "create-service/keys/keys.hpp"

namespace edgelink {
namespace {

constexpr Duration kKeyLifetime(1000);
constexpr std::size_t kMaxKnownKeys = 10'000;

}  // namespace

bool Authenticator::recognise(std::string_view secret, Request& request) {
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

bool Authenticator::was_good(const std::string& hash) {
  const std::lock_guard lock(mutex_);
  return by_hash_.contains(hash);
}

void Authenticator::look_up(std::string_view secret, Request& request) {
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

}  // namespace edgelink
