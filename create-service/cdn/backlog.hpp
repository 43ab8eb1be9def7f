#pragma once

#include "create-service/base/jobs.hpp"
#include "create-service/base/json_fwd.hpp"
#include "create-service/base/time.hpp"
#include "create-service/cdn/cdns.hpp"
#include "create-service/cdn/purge_status.hpp"

namespace edgelink {

Json backlog_json(const PurgeBacklog& backlog);

// The job that sets the gauges, drops the aliases that have waited too long, and retires the CDNs
// that have left every instance's settings.
Job purge_backlog_job(const Settings& settings, Database& database, const Cdns& cdns);

}  // namespace edgelink
