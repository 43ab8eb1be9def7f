#pragma once

#include "create-service/base/jobs.hpp"
#include "create-service/base/settings.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// The jobs that drop expired links' targets, lapsed idempotency keys and the oldest part of the
// change log, and that keep an idle log ticking. Several instances may run them at once.
std::vector<Job> cleanup_jobs(const Settings& settings, Database& database);

}  // namespace edgelink
