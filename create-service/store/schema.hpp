#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "create-service/store/postgres.hpp"

namespace edgelink {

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

// Throws if a migration is pending.
void require_current_schema(Connection& connection);

// Applies what is pending, all in one transaction, and returns it. Throws if the schema is newer.
std::vector<Migration> migrate(Connection& connection);

// Creates the role unless it exists, and lets it read what edges read. An empty password leaves
// the role's as it is.
void grant_edge_role(Connection& connection, const std::string& role, const std::string& password);

}  // namespace edgelink
