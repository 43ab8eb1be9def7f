#pragma once

#include <functional>
#include <string_view>

#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// Applies the pending migrations, and calls `on_applied` with each one's name. Throws if the schema
// is newer than this program.
//
// No migration may keep writers waiting, so each is cut into steps, by lines of these two forms:
//   -- step          begins a transaction, or one statement with INDEX CONCURRENTLY
//   -- step: repeat  begins one statement that is run again until it changes no row
// The first files have no such lines, and share one transaction.
void migrate(Database& database, const std::function<void(std::string_view)>& on_applied);

}  // namespace edgelink
