#pragma once

#include "create-service/postgres/postgres.hpp"

namespace edgelink {

inline constexpr Duration kMigrationTimeout = std::chrono::hours(24);

// Begins a transaction that waits for any other change of the schema. It is read committed, so that
// it then sees what that one did. Citus can change functions and distributed tables in one
// transaction only over a single connection to each worker, and the workers must not take over
// such settings. Plain PostgreSQL ignores both.
inline constexpr const char* kBeginSchemaChange = R"(
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL citus.propagate_set_commands = none;
    SET LOCAL statement_timeout = 0;
    SET LOCAL citus.multi_shard_modify_mode = sequential;
    SELECT pg_advisory_xact_lock(x'656467656c696e6b'::bigint))";

// Runs the statements of a file in config/, one by one.
void run_schema_script(Connection& connection, std::string_view script);

// A file of config/migrations.
struct Migration {
  int version = 0;
  std::string_view name;
  std::string_view sql;
};

// In order.
std::vector<Migration> known_migrations();

struct SchemaState {
  std::vector<Migration> pending;
  bool is_newer = false;  // a later release has migrated it
};

SchemaState read_schema_state(Connection& connection);

// Applies the pending migrations, and calls `on_applied` with each one's name. Throws if the schema
// is newer than this program.
//
// No migration may keep writers waiting, so each is cut into steps, by lines of these two forms:
//   -- step          begins a transaction, or one statement with INDEX CONCURRENTLY
//   -- step: repeat  begins one statement that is run again until it changes no row
// The first files have no such lines, and share one transaction.
void migrate(Database& database, const std::function<void(std::string_view)>& on_applied);

// Throws if a migration is pending.
void require_current_schema(Connection& connection);

// The names of the tables, views and sequences that any migration has made.
std::vector<std::string> schema_relations();

// Something that the migrations make, and that the database lacks.
struct MissingPart {
  std::string name;    // such as "index links_by_owner"
  std::string repair;  // a statement that makes it again; empty if there is no short one
  std::string parent;  // the name of the table or view that it belongs to, if any
};

// For a database with no migration pending. Whatever an operator has added is ignored.
// It applies the migrations to a scratch schema, compares, and rolls back. So it needs the right to
// create a schema, and throws SqlError without it.
std::vector<MissingPart> find_schema_damage(Connection& connection);

// Whether the server is one of Neon's, whose storage works differently.
bool is_neon(Connection& connection);

// Creates the role unless it exists, and lets it read what edges read. An empty password leaves
// the role's as it is.
void grant_edge_role(Connection& connection, const std::string& role, const std::string& password);

}  // namespace edgelink
