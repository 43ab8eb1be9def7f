#pragma once

#include <string>
#include <vector>

#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// Something that the migrations make, and that the database lacks.
struct MissingPart {
  std::string name;    // such as "index links_by_owner"
  std::string repair;  // a statement that makes it again; empty if there is no short one
};

// For a database with no migration pending. Whatever an operator has added is ignored.
// It applies the migrations to a scratch schema, compares, and rolls back. So it needs the right to
// create a schema, and throws SqlError without it.
std::vector<MissingPart> find_schema_damage(Connection& connection);

}  // namespace edgelink
