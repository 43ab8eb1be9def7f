#include "create-service/postgres/schema.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <regex>
#include <span>
#include <thread>

#include "common/text.hpp"
#include "create-service/base/embedded.hpp"
#include "create-service/base/files/progress.hpp"
#include "create-service/base/problem.hpp"
#include "create-service/postgres/distribution.hpp"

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

// Autovacuum gives way only to a session that has waited a second for its lock, and writers would
// queue behind ours for that long. So we first wait for this weaker lock, which lets writers pass.
constexpr const char* kLockOutAutovacuum = R"(
    SELECT 'LOCK ' || string_agg(quote_ident(relname), ', ') || ' IN SHARE UPDATE EXCLUSIVE MODE'
    FROM pg_class WHERE relnamespace = current_schema()::regnamespace AND relkind IN ('r', 'p')
      AND relname = ANY (regexp_split_to_array($1, '\W+')) AND relname = ANY ($2::name[]))";

// Puts the roles' rights and the sequences in order. It goes last in a change of the schema.
void finish_schema_change(Connection& connection) {
  static const std::vector<std::string> kRelations = schema_relations();
  connection.query("SELECT set_config('edgelink.relations', $1, true)", {kRelations});
  run_schema_script(connection, embedded_file("config/after_migrating.sql").value());
}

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
  Progress progress;
  progress.show(fmt::format("Applying {}", migration.name));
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
      transaction.commit();
      return;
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

// PgBouncer keeps no session's locks, so an idle transaction holds the lock that lets us migrate.
// An index build waits for every transaction that has a snapshot. So the holder must keep none, and
// others poll for the lock where they would otherwise wait.
void take_turn_to_migrate(Connection& connection, std::optional<Transaction>& turn) {
  Progress progress;
  while (true) {
    turn.emplace(connection, "BEGIN ISOLATION LEVEL READ COMMITTED");
    if (connection.query(kTryForTurn)[0].boolean(0)) break;
    turn.reset();
    progress.show("Waiting for another migrate to end");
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

// Citus passes a change of a table on to its workers as the whole text that it came in, so each
// statement is sent alone. It ends at a line that ends in a semicolon, outside a function's body.
void run_schema_script(Connection& connection, std::string_view script) {
  std::string statement;
  bool is_in_body = false;
  while (!script.empty()) {
    const std::string_view line = take_until(script, '\n');
    statement.append(line) += '\n';
    const std::string_view code = trimmed(line.substr(0, line.find("--")));
    for (auto at = code.find("$$"); at != std::string_view::npos; at = code.find("$$", at + 2)) {
      is_in_body = !is_in_body;
    }
    if (line == "BEGIN ATOMIC" || line == "END;") is_in_body = line != "END;";
    if (script.empty() || (!is_in_body && code.ends_with(';'))) {
      connection.run_script(std::exchange(statement, {}));
    }
  }
}

std::vector<Migration> known_migrations() {
  constexpr std::string_view kFolder = "config/migrations/";
  std::vector<Migration> migrations;
  for (const EmbeddedFile& file : embedded_files()) {
    if (!file.name.starts_with(kFolder)) continue;
    const std::string_view name = file.name.substr(kFolder.size());
    migrations.push_back({parse_number<int>(name.substr(0, 4)).value(), name, file.contents});
  }
  std::ranges::sort(migrations, {}, &Migration::version);
  return migrations;
}

SchemaState read_schema_state(Connection& connection) {
  SchemaState state{.pending = known_migrations()};
  if (connection.query("SELECT to_regclass('schema_migrations')")[0].is_null(0)) return state;
  for (const Row row : connection.query("SELECT version FROM schema_migrations")) {
    const auto is_this = [&](const Migration& known) { return known.version == row.integer(0); };
    if (std::erase_if(state.pending, is_this) == 0) state.is_newer = true;
  }
  return state;
}

void require_current_schema(Connection& connection) {
  const SchemaState state = read_schema_state(connection);
  if (!state.pending.empty()) {
    throw Problem(503, "the database lacks migration " + std::string(state.pending[0].name) +
                           "; run `edgelink migrate`");
  }
}

std::vector<std::string> schema_relations() {
  const std::regex making(
      R"((CREATE (UNLOGGED |MATERIALIZED )?(TABLE|VIEW|SEQUENCE)|ALTER TABLE \w+ RENAME TO) (\w+))");
  std::vector<std::string> names{"schema_migrations", "schema_migration_steps"};
  for (const Migration& migration : known_migrations()) {
    for (std::cregex_iterator made(migration.sql.begin(), migration.sql.end(), making), end;
         made != end; ++made) {
      names.push_back((*made)[4]);
    }
  }
  return names;
}

bool is_neon(Connection& connection) {
  return !connection.query("SELECT current_setting('neon.tenant_id', true)")[0].is_null(0);
}

void grant_edge_role(Connection& connection, const std::string& role, const std::string& password) {
  const std::string name = connection.identifier(role);
  Transaction transaction(connection, kBeginSchemaChange);
  if (connection.query("SELECT FROM pg_roles WHERE rolname = $1", {role}).empty()) {
    connection.run_script("CREATE ROLE " + name + " LOGIN");
  }
  if (!password.empty()) {
    // A verifier keeps the password out of the server's log, but Neon accepts none.
    const std::string secret =
        is_neon(connection) ? password : connection.password_verifier(role, password);
    connection.run_script("ALTER ROLE " + name + " PASSWORD " + connection.literal(secret));
  }
  const Result place = connection.query("SELECT current_database(), current_schema()");
  connection.run_script(
      "GRANT CONNECT ON DATABASE " + connection.identifier(place[0].text(0)) + " TO " + name +
      "; GRANT USAGE ON SCHEMA " + connection.identifier(place[0].text(1)) + " TO " + name +
      "; GRANT SELECT ON link_records_v2, link_domains, link_changes, link_log_head TO " + name);
  finish_schema_change(connection);
  transaction.commit();
}

}  // namespace edgelink
