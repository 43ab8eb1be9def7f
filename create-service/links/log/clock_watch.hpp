#pragma once

#include "create-service/base/jobs.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// The job that watches PostgreSQL's clock for jumps, for the SQL function trusted_now().
Job clock_watch_job(Database& database);

}  // namespace edgelink
