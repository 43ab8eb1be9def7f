#pragma once

#include <utility>

#include "create-service/base/rate.hpp"
#include "create-service/store/link_row.hpp"

namespace edgelink {

// Who asks for an operation: the bearer of an API key, or a command.
struct Caller {
  std::string key_id;  // public, as `keys list` shows it
  std::string owner;
  bool admin = false;
  std::optional<Rate> rate;  // unset: the default limit applies

  bool may_see(const Link& link) const { return admin || link.owner == owner; }
};

// Commands act with every right.
inline Caller operator_caller(std::string owner = {}) {
  return {.owner = std::move(owner), .admin = true};
}

}  // namespace edgelink
