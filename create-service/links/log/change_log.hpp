#pragma once

#include "common/link_key.hpp"
#include "create-service/postgres/pipelined_transaction.hpp"

namespace edgelink {

// Why a link is in the change log. The names are those of the SQL type `link_change_kind`.
enum class ChangeKind {
  kCreate,  // a generated code
  kAlias,   // a chosen code, whose 404 a CDN may hold
  kDisable,
  kRestore,
  kImport,  // any number of new links; see common/imported_codes.hpp
  kPurge,   // a purge asked for by hand
  kTick,    // nothing changed, but the head moves
};

std::string_view kind_name(ChangeKind kind);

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

// Every write to links commits through one of these two. Each returns once the changes are in the
// log. On a distributed database an earlier attempt may have left its change unlogged, so name the
// links that were only `found` too.

// Commits a transaction that has inserted the links of these changes, unless the domain of one has
// changed. The COMMIT travels with the statement that locks the log, so the server lets go of the
// lock even if this process is suspended meanwhile.
void commit_and_log(PipelinedTransaction& transaction, const std::vector<Change>& changes,
                    Duration lock_timeout, std::vector<LinkKey> found = {});

// Runs the statements as one transaction, in one round trip, and logs what they have added to the
// history of these links. Returns their results.
std::vector<Result> write_and_log_history(Database& database, std::vector<Statement> statements,
                                          const std::vector<LinkKey>& keys);

// Logs a tick; with `only_if_idle`, only if nothing has been logged for a minute.
void log_tick(Database& database, bool only_if_idle);

// Drops up to `limit` of the oldest changes that are older than `age`, and returns how many.
std::int64_t prune_log(Database& database, std::int64_t limit, Duration age);

}  // namespace edgelink
