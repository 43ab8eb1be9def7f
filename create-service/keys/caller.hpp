#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "create-service/base/problem.hpp"
#include "create-service/base/rate.hpp"
#include "create-service/base/time.hpp"

namespace edgelink {

// What a key may do. kDisable covers all that takes a link down or brings it back.
enum class Scope { kRead, kCreate, kEdit, kDisable, kLogs };

inline constexpr std::array<std::string_view, 5> kScopeNames{"read", "create", "edit", "disable",
                                                             "logs"};

inline std::string_view name_of(Scope scope) {
  return kScopeNames.at(static_cast<std::size_t>(scope));
}

// CDN logs add clicks to every owner's links, so no key may send them unless it is given the scope.
inline std::vector<std::string> default_scopes() {
  return {"read", "create", "edit", "disable"};
}

// Who asks for an operation: the bearer of an API key, or a command.
struct Caller {
  std::string key_id;  // public, as `keys list` shows it
  std::string owner;
  bool admin = false;
  std::optional<Rate> rate;  // unset: the default limit applies
  std::vector<std::string> scopes = default_scopes();
  std::optional<std::vector<std::string>> domains;  // their keys; unset: every domain
  std::optional<Time> expires_at;
  std::optional<Time> last_used_at;  // to the minute
  std::string address;               // the client's, for its rate limit

  bool may_use(std::string_view domain_key) const {
    return !domains || std::ranges::find(*domains, domain_key) != domains->end();
  }

  bool may_see(std::string_view link_owner, std::string_view domain_key) const {
    return (admin || link_owner == owner) && may_use(domain_key);
  }

  bool has(Scope scope) const { return std::ranges::find(scopes, name_of(scope)) != scopes.end(); }

  void require(Scope scope) const {
    if (has(scope)) return;
    throw forbidden("this key lacks the scope " + std::string(name_of(scope)))
        .coded("missing_scope");
  }

  // Whoever manages keys or domains could give themselves any right, so must have them all.
  void require_every_right() const {
    const bool has_scopes =
        has(Scope::kRead) && has(Scope::kCreate) && has(Scope::kEdit) && has(Scope::kDisable);
    if (admin && !domains && has_scopes) return;
    throw forbidden(
        "this needs an admin key with every domain and the scopes read, create, edit and disable")
        .coded("needs_admin");
  }
};

// Commands act with every right.
inline Caller operator_caller(std::string owner = {}) {
  return {.owner = std::move(owner), .admin = true};
}

}  // namespace edgelink
