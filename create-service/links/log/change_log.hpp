#pragma once

#include "common/link_key.hpp"
#include "create-service/base/jobs.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// Why a link is in the change log, as in the SQL type `link_change_kind`. Disables, restores and
// edits are not listed, since they reach the log from the link's history.
enum class ChangeKind {
  kCreate,  // a generated code
  kAlias,   // a chosen code, whose 404 a CDN may hold
  kImport,  // any number of new links; see common/imported_codes.hpp
  kPurge,   // a purge asked for by hand
  kTick,    // nothing changed, but the head moves
};

struct Change {
  ChangeKind kind;
  LinkKey key;
};

// Appends to the log, and returns the last change's seq. The log stays locked until the commit, so
// this must be its transaction's last statement.
Statement log_changes(const std::vector<Change>& changes);

// The state of the SqlError when a new link's domain is not in the table, or ignores case while its
// code has a capital. The message names the domain.
inline constexpr std::string_view kDomainChanged = "EL001";

// What a transaction has done to links. It either inserts or changes them.
struct WrittenLinks {
  std::vector<Change> inserted;
  std::vector<LinkKey> changed;  // what it has added to their history is logged
  // It found these as it wanted them. On Citus, that may be the work of an earlier attempt which
  // ended after its commit, and left its changes unlogged.
  std::vector<LinkKey> found;
  Duration log_lock_timeout{};  // how long inserts may wait for the log's lock
};

// Every write to links commits here, and this returns once its changes are in the log. It refuses
// inserts whose domain has changed. The COMMIT travels with the statement that locks the log, so
// the server lets go of that lock even if this process is suspended meanwhile. Returns the results
// of the transaction's deferred statements.
//
// On Citus, the commit leaves the changes in an outbox. They are then relayed to the log, once the
// workers show their rows. If that takes over a second, it throws Unavailable.
std::vector<Result> commit_and_log(Transaction& transaction, const WrittenLinks& written);

// Relays the whole outbox. For the end of a repeated sweep, which passes over the links that its
// first run changed, and so cannot name them as `found`.
void relay_all_changes(Database& database);

// Relays what writers that failed or crashed have left.
Job outbox_job(Database& database);

// How many changes have been in the outbox for over a minute.
std::int64_t overdue_changes(Connection& connection);

}  // namespace edgelink
