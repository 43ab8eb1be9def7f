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

// The kinds that take a cached answer back, as an SQL list. It matches `link_changes_by_link`.
inline constexpr std::string_view kPurgedKinds = "('disable', 'restore', 'purge')";

struct Change {
  ChangeKind kind;
  LinkKey key;
};

// Appends to the log, and returns the last change's seq. The log stays locked until the commit, so
// this must be its transaction's last statement.
Statement log_changes(const std::vector<Change>& changes);

// Commits a transaction that has written the rows of these changes, and returns once they are in
// the log too. The COMMIT travels with the statement that locks the log, so the server lets go of
// the lock even if this process is suspended meanwhile. Returns whether the database has an outbox.
bool commit_and_log(PipelinedTransaction& transaction, const std::vector<Change>& changes,
                    Duration lock_timeout);

// Runs the statements as one transaction, in one round trip, and logs what they have added to the
// history of these links. Returns their results.
std::vector<Result> write_and_log_history(Database& database, std::vector<Statement> statements,
                                          const std::vector<LinkKey>& keys);

// Logs a tick; with `only_if_idle`, only if nothing has been logged for a minute.
void log_tick(Database& database, bool only_if_idle);

// Drops up to `limit` of the oldest changes that are older than `age`, and returns how many.
std::int64_t prune_log(Database& database, std::int64_t limit, Duration age);

}  // namespace edgelink
