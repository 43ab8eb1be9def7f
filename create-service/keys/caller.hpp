#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "create-service/base/problem.hpp"
#include "create-service/base/rate.hpp"
#include "create-service/base/time.hpp"

namespace edgelink {

// What a key may do. kDisable covers all that takes a link down or brings it back.
enum class Scope { kRead, kCreate, kEdit, kDisable };

inline constexpr std::array<std::string_view, 4> kScopeNames{"read", "create", "edit", "disable"};

// Who asks for an operation: the bearer of an API key, or a command.
struct Caller {
  std::string key_id;  // public, as `keys list` shows it
  std::string owner;
  bool admin = false;
  std::optional<Rate> rate;  // unset: the default limit applies
  std::vector<std::string> scopes{kScopeNames.begin(), kScopeNames.end()};
  std::optional<std::vector<std::string>> domains;  // their keys; unset: every domain
  std::optional<Time> expires_at;
  std::optional<Time> last_used_at;  // to the minute

  bool may_use(std::string_view domain_key) const {
    return !domains || std::ranges::find(*domains, domain_key) != domains->end();
  }

  bool may_see(std::string_view link_owner, std::string_view domain_key) const {
    return (admin || link_owner == owner) && may_use(domain_key);
  }

  void require(Scope scope) const {
    const std::string_view name = kScopeNames.at(static_cast<std::size_t>(scope));
    if (std::ranges::find(scopes, name) == scopes.end()) {
      throw forbidden("this key lacks the scope " + std::string(name));
    }
  }

  // Whoever manages keys or domains could give themselves any right, so must have them all.
  void require_every_right() const {
    if (!admin || domains || scopes.size() < kScopeNames.size()) {
      throw forbidden("this needs an admin key with every scope and every domain");
    }
  }
};

// Commands act with every right.
inline Caller operator_caller(std::string owner = {}) {
  return {.owner = std::move(owner), .admin = true};
}

}  // namespace edgelink
