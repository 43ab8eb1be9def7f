#include "create-service/postgres/schema.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "common/text.hpp"
#include "create-service/base/embedded.hpp"
#include "create-service/base/problem.hpp"
#include "create-service/postgres/distribution.hpp"

namespace edgelink {

// Citus sends its workers the whole text that a change of a table came in, so that text must be one
// statement. One ends with a line that ends in a semicolon, outside a function's body.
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
  std::sort(migrations.begin(), migrations.end(),
            [](const Migration& a, const Migration& b) { return a.version < b.version; });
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

std::vector<Migration> migrate(Connection& connection) {
  connection.set_timeout(kMigrationTimeout);
  Transaction transaction(connection, kBeginSchemaChange);
  connection.run_script(R"(
    CREATE TABLE IF NOT EXISTS schema_migrations (
        version integer PRIMARY KEY,
        name text NOT NULL,
        applied_at timestamptz NOT NULL DEFAULT now()))");
  const SchemaState state = read_schema_state(connection);
  if (state.is_newer) {
    throw std::runtime_error("the database's schema is newer than edgelink " +
                             std::string(program_version()) + " knows; upgrade edgelink");
  }
  for (const Migration& migration : state.pending) {
    try {
      run_schema_script(connection, migration.sql);
    } catch (const SqlError& error) {
      throw std::runtime_error(std::string(migration.name) +
                               " failed, so nothing was changed: " + error.what());
    }
    connection.query("INSERT INTO schema_migrations (version, name) VALUES ($1, $2)",
                     {migration.version, migration.name});
  }
  if (!state.pending.empty() && is_distributed(connection)) adapt_schema_to_citus(connection);
  transaction.commit();
  return state.pending;
}

void grant_edge_role(Connection& connection, const std::string& role, const std::string& password) {
  const std::string name = connection.identifier(role);
  Transaction transaction(connection, kBeginSchemaChange);
  if (connection.query("SELECT FROM pg_roles WHERE rolname = $1", {role}).empty()) {
    connection.run_script("CREATE ROLE " + name + " LOGIN");
  }
  if (!password.empty()) {
    connection.run_script("ALTER ROLE " + name + " PASSWORD '" +
                          connection.password_verifier(role, password) + "'");
  }
  const Result place = connection.query("SELECT current_database(), current_schema()");
  connection.run_script(
      "GRANT CONNECT ON DATABASE " + connection.identifier(place[0].text(0)) + " TO " + name +
      "; GRANT USAGE ON SCHEMA " + connection.identifier(place[0].text(1)) + " TO " + name +
      "; GRANT SELECT ON link_records, link_records_v2, link_domains, link_changes, "
      "link_log_head TO " +
      name);
  transaction.commit();
}

}  // namespace edgelink
