#pragma once

#include "create-service/base/jobs.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// Every write waits for the change log's lock. The server ends a session that idles while it holds
// the lock, and this job ends one that keeps it in any other way, such as in a long statement.
Job log_lock_job(Database& database);

}  // namespace edgelink
