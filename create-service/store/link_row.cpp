#include "create-service/store/link_row.hpp"

#include <algorithm>

#include "create-service/base/json.hpp"
#include "create-service/store/sql_value.hpp"

namespace edgelink {

LinkState Link::state(Time now) const {
  if (disabled_at) return LinkState::kDisabled;
  if (url.empty() || (expires_at && *expires_at <= now)) return LinkState::kExpired;
  return LinkState::kActive;
}

Link link_from_row(const Row& row) {
  return {.domain = std::string(row.text(0)),
          .code = std::string(row.text(1)),
          .url = std::string(row.text(2)),
          .owner = std::string(row.text(3)),
          .created_at = row.time(4),
          .expires_at = row.optional_time(5),
          .disabled_at = row.optional_time(6),
          .disabled_by = row.optional_text(7),
          .disabled_reason = row.optional_text(8),
          .status = row.optional_integer(9),
          .cdn_ttl = row.optional_integer(10),
          .forward_query = row.boolean(11),
          .title = row.optional_text(12),
          .tags = row.text_list(13)};
}

std::string_view state_name(LinkState state) {
  if (state == LinkState::kActive) return "active";
  return state == LinkState::kDisabled ? "disabled" : "expired";
}

}  // namespace edgelink
