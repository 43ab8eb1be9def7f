#pragma once

#include "create-service/base/jobs.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// Keeps `link_counts` short, and makes its first count after an upgrade. The table's migration
// explains it.
Job link_counts_job(Database& database);

}  // namespace edgelink
