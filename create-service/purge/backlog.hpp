#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "create-service/base/jobs.hpp"
#include "create-service/base/json_fwd.hpp"
#include "create-service/base/time.hpp"
#include "create-service/purge/cdns.hpp"
#include "create-service/store/postgres.hpp"

namespace edgelink {

struct PurgeBacklog {
  std::string name;
  std::string kind;
  bool retired = false;        // no running instance has it in its settings any more
  std::int64_t waiting = 0;    // links that await their first purge
  std::int64_t finishing = 0;  // those that await the second, or news of it
  Duration oldest_age{0};
  std::int64_t failures = 0;  // calls in a row
  std::string last_failure;   // a cause_name(); empty after a success
  std::string last_error;
  std::optional<Time> retry_at;
  std::optional<Time> succeeded_at;
};

// Of every CDN that any instance has purged, by name. Throws Unavailable.
std::vector<PurgeBacklog> purge_backlogs(Database& database);

Json backlog_json(const PurgeBacklog& backlog);

// The job that sets the gauges, drops the aliases that have waited too long, and retires the CDNs
// that have left every instance's settings.
Job purge_backlog_job(const Settings& settings, Database& database, const Cdns& cdns);

}  // namespace edgelink
