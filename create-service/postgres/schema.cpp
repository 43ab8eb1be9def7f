#include "create-service/postgres/schema.hpp"

#include <algorithm>
#include <regex>
#include <utility>

#include "common/text.hpp"
#include "create-service/base/embedded.hpp"
#include "create-service/base/problem.hpp"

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

std::vector<std::string> schema_relations() {
  const std::regex making("CREATE (UNLOGGED |MATERIALIZED )?(TABLE|VIEW|SEQUENCE) (\\w+)");
  std::vector<std::string> names{"schema_migrations", "schema_migration_steps"};
  for (const Migration& migration : known_migrations()) {
    for (std::cregex_iterator made(migration.sql.begin(), migration.sql.end(), making), end;
         made != end; ++made) {
      names.push_back((*made)[3]);
    }
  }
  return names;
}

void finish_schema_change(Connection& connection) {
  static const std::vector<std::string> kRelations = schema_relations();
  connection.query("SELECT set_config('edgelink.relations', $1, true)", {kRelations});
  run_schema_script(connection, embedded_file("config/after_migrating.sql").value());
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
