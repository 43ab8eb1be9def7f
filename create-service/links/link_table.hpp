#pragma once

#include <functional>
#include <limits>

#include "create-service/links/find/link_filter.hpp"
#include "create-service/links/link_row.hpp"
#include "create-service/links/log/change_log.hpp"

// The statements that change links once they exist, write their history and count the writes. They
// check nothing: Links does. A change of an answer is in the log when the call returns.

namespace edgelink {

std::optional<Link> find_link(Database& database, LinkKey key);

// Who made a change, and why.
struct Attribution {
  std::string actor;   // an API key's owner, a command's user, or a job such as "blocklist"
  std::string reason;  // may be empty
};

// The latest 1,000 items as the API shows them, newest first; fewer if their changes pass 2 MB.
Json link_history(Database& database, LinkKey key);

// Stores the given fields of `edited`, and returns the link as it then is. Returns nothing, and
// changes nothing, if the stored link no longer has edited.revision. `changes` is for the history:
// {"field": {"old": ..., "new": ...}}. With `changes_answer`, edges and CDNs are told.
std::optional<Link> update_link(Database& database, const Link& edited, const Json& changes,
                                const Attribution& attribution, bool changes_answer);

// The links that have these keys, and maybe others. If an earlier attempt to write them ended
// before its changes were logged, this logs them.
Result confirm_links(Database& database, const std::vector<LinkKey>& keys);

// Each returns how many links it changed. Keep to some thousands of keys. The statements `before`
// go first, in the same transaction and round trip, so that no lock is held while the server waits
// for this process.
std::size_t disable_links(Database& database, const std::vector<LinkKey>& keys,
                          const Attribution& attribution, std::vector<Statement> before);
std::size_t restore_links(Database& database, const std::vector<LinkKey>& keys,
                          const Attribution& attribution,
                          const std::optional<std::string>& only_disabled_by);

// Somebody's own disable of one link. The history has it even if the link was disabled already. The
// link shows the first admin's, or else the first. With `deletes`, it also sets `deleted_at`.
void disable_link(Database& database, LinkKey key, const Attribution& attribution, bool by_admin,
                  bool deletes);

// Disables the link for good, and drops its targets, title and tags from its row and its history.
void erase_link(Database& database, LinkKey key, const Attribution& attribution);

// Drops the targets of up to `limit` links that expired over `age` ago, and returns how many.
std::int64_t drop_expired_targets(Database& database, std::int64_t limit, Duration age);

// A change of any number of links commits 1,000 at a time. The same call goes on with one that was
// interrupted, or that stopped at its limit.
struct BulkRun {
  std::int64_t limit = std::numeric_limits<std::int64_t>::max();
  std::function<void(std::int64_t links_so_far)> on_progress;
};

struct BulkOutcome {
  std::int64_t links = 0;
  bool is_complete = false;
};

BulkOutcome disable_all(Database& database, const LinkFilter& filter,
                        const Attribution& attribution, const BulkRun& run);

// The filter names the old owner.
BulkOutcome transfer_all(Database& database, const LinkFilter& filter, const std::string& to,
                         const Attribution& attribution, const BulkRun& run);

// Takes the filter's tags off its links, and gives each of those `replacement` if there is one.
BulkOutcome replace_tags(Database& database, const LinkFilter& filter,
                         const std::optional<std::string>& replacement, const std::string& actor,
                         const BulkRun& run);

}  // namespace edgelink
