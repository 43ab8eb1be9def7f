#pragma once

#include <string_view>
#include <vector>

#include "create-service/base/jobs.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// On a distributed database, a write leaves its changes in an outbox, and they are logged once
// their rows can be read on the workers. Nothing may be acknowledged before then. That includes a
// retry that finds its work done, since the first try may have ended between the two steps.

// Each logs part of the outbox: the changes of these codes, or all. Call them after the commit.
// They throw Unavailable if a change's row cannot be read yet.
void relay_changes(Connection& connection, const std::vector<std::string_view>& codes);
void relay_all_changes(Database& database);

// Logs what writers that failed or crashed have left.
Job outbox_job(Database& database);

// How many changes have been waiting for over a minute.
std::int64_t overdue_changes(Connection& connection);

}  // namespace edgelink
