#pragma once

#include "create-service/store/change_log.hpp"
#include "create-service/store/link_row.hpp"

namespace edgelink {

std::optional<Link> find_link(Database& database, LinkKey key);

// Who made a change, and why.
struct Attribution {
  std::string actor;   // an API key's owner, a command's user, or a job such as "blocklist"
  std::string reason;  // may be empty
};

// Disables or restores links, writes their history and the log, and returns how many changed. It is
// one statement: a transaction of its own, or the last of yours. Keep to some thousands of keys.
std::size_t change_link_states(Connection& connection, ChangeKind kind,
                               const std::vector<LinkKey>& keys, const Attribution& attribution);

struct HistoryItem {
  std::string action;
  std::string actor;
  std::optional<std::string> reason;
  Time done_at;
};

// The latest 1,000 items, newest first.
std::vector<HistoryItem> link_history(Database& database, LinkKey key);

// Drops the targets of up to `limit` links that expired over `age` ago, and returns how many.
std::int64_t drop_expired_targets(Database& database, std::int64_t limit, Duration age);

}  // namespace edgelink
