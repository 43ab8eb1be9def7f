#include "create-service/postgres/migrate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <regex>
#include <span>
#include <stdexcept>
#include <thread>

#include "common/text.hpp"
#include "create-service/base/embedded.hpp"
#include "create-service/postgres/distribution.hpp"
#include "create-service/postgres/schema.hpp"

namespace edgelink {
namespace {

constexpr Duration kPauseBetweenTries(500);
constexpr int kMostTries = 160;

constexpr const char* kMakeProgressTables = R"(
    CREATE TABLE IF NOT EXISTS schema_migrations (
        version integer PRIMARY KEY,
        name text NOT NULL,
        applied_at timestamptz NOT NULL DEFAULT now());
    CREATE TABLE IF NOT EXISTS schema_migration_steps (
        version integer, step integer, PRIMARY KEY (version, step));)";

constexpr const char* kTryForTurn =
    "SELECT pg_try_advisory_xact_lock(hashtext('edgelink migrate'), 0)";

// Autovacuum gives way only to a session that has waited a second for it, which is too long to hold
// writers up. This lock ends it too, and lets them pass.
constexpr const char* kLockOutAutovacuum = R"(
    SELECT 'LOCK ' || string_agg(quote_ident(relname), ', ') || ' IN SHARE UPDATE EXCLUSIVE MODE'
    FROM pg_class WHERE relnamespace = current_schema()::regnamespace AND relkind IN ('r', 'p')
      AND relname = ANY (regexp_split_to_array($1, '\W+')) AND relname = ANY ($2::name[]))";

struct MigrationStep {
  std::string sql;
  bool repeats = false;
};

std::vector<MigrationStep> steps_of(std::string_view script) {
  std::vector<MigrationStep> steps;
  while (!script.empty()) {
    const std::string_view line = take_until(script, '\n');
    if (line == "-- step" || line == "-- step: repeat") {
      steps.push_back({.repeats = line != "-- step"});
    } else if (!steps.empty()) {
      steps.back().sql.append(line) += '\n';
    }
  }
  return steps;
}

void apply_migration(Connection& connection, const Migration& migration,
                     const std::function<void()>& run) try {
  run();
  connection.query("INSERT INTO schema_migrations (version, name) VALUES ($1, $2)",
                   {migration.version, migration.name});
  connection.query("DELETE FROM schema_migration_steps");
} catch (const SqlError& error) {
  throw std::runtime_error(fmt::format("{} failed; run this again once the cause is gone: {}",
                                       migration.name, error.what()));
}

// Writers queue behind a session that waits for a table's lock. So it waits only briefly, and tries
// again after they have had their turn.
void run_between_writers(Connection& connection, const std::string& sql,
                         const std::function<void()>& work) {
  for (int tries = 1;; ++tries) {
    try {
      Transaction transaction(connection, kBeginSchemaChange);
      if (tries > 1) {
        const Result lock = connection.query(kLockOutAutovacuum, {sql, schema_relations()});
        connection.run_script("SET LOCAL lock_timeout = '2s'; " + std::string(lock[0].text(0)));
      }
      connection.run_script("SET LOCAL lock_timeout = '250ms'");
      work();
      return transaction.commit();
    } catch (const SqlError& error) {
      if (error.state != "55P03" && !error.is_conflict()) throw;  // lock_not_available
      if (tries == kMostTries) {
        throw SqlError("another session has kept one of its tables locked for minutes",
                       error.state);
      }
    }
    std::this_thread::sleep_for(kPauseBetweenTries);
  }
}

// An interrupted build leaves an index that is not valid, so each try begins by dropping it.
void change_index_concurrently(Connection& connection, const std::string& sql,
                               const std::string& index) {
  connection.run_script("SET statement_timeout = 0");
  connection.run_script("DROP INDEX CONCURRENTLY IF EXISTS " + index);
  if (sql.find("DROP INDEX CONCURRENTLY") == std::string::npos) connection.run_script(sql);
  connection.run_script("RESET statement_timeout");
}

void run_step(Connection& connection, const MigrationStep& step, const Params& version_and_step) {
  static const std::regex kIndex("INDEX CONCURRENTLY (IF (NOT )?EXISTS )?(\\w+)");
  std::smatch index;
  if (std::regex_search(step.sql, index, kIndex)) {
    change_index_concurrently(connection, step.sql, index[3]);
  }
  for (bool has_more = step.repeats; has_more;) {
    run_between_writers(connection, step.sql,
                        [&] { has_more = connection.query(step.sql).affected() > 0; });
  }
  run_between_writers(connection, step.sql, [&] {
    if (index.empty() && !step.repeats) run_schema_script(connection, step.sql);
    connection.query("INSERT INTO schema_migration_steps VALUES ($1, $2)", version_and_step);
    finish_schema_change(connection);
  });
}

void run_steps(Connection& connection, const Migration& migration) {
  int number = 0;
  for (const MigrationStep& step : steps_of(migration.sql)) {
    const Params version_and_step{migration.version, ++number};
    const Result done = connection.query(
        "SELECT FROM schema_migration_steps WHERE version = $1 AND step = $2", version_and_step);
    if (done.empty()) run_step(connection, step, version_and_step);
  }
}

// An idle transaction holds the turn, because PgBouncer keeps no lock of a session. An index build
// waits for every transaction that has a snapshot, so neither it nor a waiter may keep one.
void take_turn_to_migrate(Connection& connection, std::optional<Transaction>& turn) {
  while (true) {
    turn.emplace(connection, "BEGIN ISOLATION LEVEL READ COMMITTED");
    if (connection.query(kTryForTurn)[0].boolean(0)) break;
    turn.reset();
    std::this_thread::sleep_for(kPauseBetweenTries);
  }
  // The last query keeps its snapshot until the next statement.
  connection.run_script("SET LOCAL idle_in_transaction_session_timeout = 0; SELECT");
}

}  // namespace

void migrate(Database& database, const std::function<void(std::string_view)>& on_applied) {
  Connection idle = database.connection();
  std::optional<Transaction> turn;
  take_turn_to_migrate(idle, turn);

  Connection connection = database.connection();
  connection.set_timeout(kMigrationTimeout);
  const SchemaState state = read_schema_state(connection);
  if (state.is_newer) {
    throw std::runtime_error(
        fmt::format("the database's schema is newer than edgelink {} knows; upgrade edgelink",
                    program_version()));
  }
  const auto with_steps = std::ranges::find_if(
      state.pending, [](const Migration& each) { return !steps_of(each.sql).empty(); });
  const std::span whole(state.pending.begin(), with_steps);
  Transaction transaction(connection, kBeginSchemaChange);
  run_schema_script(connection, kMakeProgressTables);
  for (const Migration& migration : whole) {
    apply_migration(connection, migration, [&] { run_schema_script(connection, migration.sql); });
  }
  finish_schema_change(connection);
  transaction.commit();
  for (const Migration& migration : whole) {
    on_applied(migration.name);
  }
  for (const Migration& migration : std::span(with_steps, state.pending.end())) {
    apply_migration(connection, migration, [&] { run_steps(connection, migration); });
    on_applied(migration.name);
  }
  run_between_writers(connection, "links", [&] {
    if (is_distributed(connection)) adapt_schema_to_citus(connection);
    finish_schema_change(connection);
  });
}

}  // namespace edgelink
