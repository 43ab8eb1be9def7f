#pragma once

#include "create-service/links/link_row.hpp"
#include "create-service/links/log/change_log.hpp"

namespace edgelink {

std::optional<Link> find_link(Database& database, LinkKey key);

// Who made a change, and why.
struct Attribution {
  std::string actor;   // an API key's owner, a command's user, or a job such as "blocklist"
  std::string reason;  // may be empty
};

struct StateChange {
  ChangeKind kind;  // kDisable or kRestore
  Attribution attribution;
  std::optional<std::string> only_disabled_by;  // a restore leaves alone what others have disabled
  bool deletes = false;                         // a disable also sets `deleted_at`
};

// Disables or restores links, writes their history and the log, and returns how many changed. The
// statements `before` go first, in the same transaction and round trip, so that no lock is held
// while the server waits for this process. Keep to some thousands of keys.
std::size_t change_link_states(Database& database, const std::vector<LinkKey>& keys,
                               const StateChange& change, std::vector<Statement> before = {});

// Up to `limit` of the links that an API key made, the oldest first, but for those that are
// disabled other than by a block, which may be lifted. They come after `after`, if there is one.
std::vector<Link> enabled_links_of_key(Database& database, const std::string& key_id,
                                       const Link* after, std::int64_t limit);

struct HistoryItem {
  std::string action;  // disable, restore, edit, transfer or erase
  std::string actor;
  std::optional<std::string> reason;
  Time done_at;
  std::string
      changes;  // JSON: {"field": {"old": ..., "new": ...}}; empty for a disable or a restore
};

// The latest 1,000 items, newest first; fewer if their changes pass 2 MB.
std::vector<HistoryItem> link_history(Database& database, LinkKey key);

// Drops the targets of up to `limit` links that expired over `age` ago, and returns how many.
std::int64_t drop_expired_targets(Database& database, std::int64_t limit, Duration age);

}  // namespace edgelink
