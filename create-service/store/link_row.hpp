#pragma once

#include <cstddef>
#include <vector>

#include "common/link_key.hpp"
#include "create-service/base/time.hpp"

namespace edgelink {

class Row;

enum class LinkState { kActive, kDisabled, kExpired };

// A row of `links`.
struct Link {
  std::string domain;
  std::string code;
  std::string url;  // empty once cleanup has dropped an expired link's target
  std::string owner;
  Time created_at;
  std::optional<Time> expires_at;
  std::optional<Time> disabled_at;
  std::optional<std::string> disabled_by;
  std::optional<std::string> disabled_reason;
  std::optional<std::int64_t> status;
  std::optional<std::int64_t> cdn_ttl;
  bool forward_query = false;
  std::optional<std::string> title;
  std::vector<std::string> tags;

  LinkKey key() const { return {domain, code}; }
  LinkState state(Time now) const;
};

// What to select, first in the row, for link_from_row().
inline constexpr const char* kLinkColumns =
    "domain, code, url, owner, created_at, expires_at, disabled_at, disabled_by, disabled_reason, "
    "status, cdn_ttl, forward_query, title, tags";

Link link_from_row(const Row& row);

// "active", "disabled" or "expired".
std::string_view state_name(LinkState state);

}  // namespace edgelink
