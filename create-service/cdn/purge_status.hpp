#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "create-service/base/jobs.hpp"
#include "create-service/cdn/cdns.hpp"
#include "create-service/postgres/postgres.hpp"

// Statements about all CDNs' queues at once. PurgeQueue has those of one CDN's worker.

namespace edgelink {

// The changes that take a cached answer back, as the index link_changes_purged has them.
inline constexpr std::string_view kIsPurgedForProof =
    "kind NOT IN ('create', 'alias', 'import', 'tick')";

struct PurgeBacklog {
  std::string name;
  std::string kind;
  bool retired = false;        // no running instance has it in its settings any more
  std::int64_t waiting = 0;    // links that await their first purge
  std::int64_t finishing = 0;  // those that await the second, or the CDN's confirmation
  Duration oldest_age{0};
  std::int64_t failures = 0;  // calls in a row
  std::string last_failure;   // a cause_name(); empty after a success
  std::string last_error;
  std::optional<Time> retry_at;
  std::optional<Time> succeeded_at;
};

// Of every CDN that any instance has purged, by name.
std::vector<PurgeBacklog> purge_backlogs(Database& database);

Json backlog_json(const PurgeBacklog& backlog);

// The job that sets the gauges, drops the aliases that have waited too long, and retires the CDNs
// that have left every instance's settings.
Job purge_backlog_job(const Settings& settings, Database& database, const Cdns& cdns);

// How far one CDN has got with some links.
struct CdnProgress {
  std::string name;
  std::string kind;
  // "pending"; "purged" once; "confirming" the second purge; "done". That of the slowest link.
  std::string state;
  std::string error;  // of its last call, if that failed
};

// For the changes to these codes up to `seq`, on each CDN that serves the domain and counts in a
// proof, whether this instance or another has it in its settings. An empty code stands for the list
// of domains, which concerns every CDN.
std::vector<CdnProgress> purge_progress(Database& database, const Cdns& configured,
                                        const std::string& domain,
                                        const std::vector<std::string>& codes, std::int64_t seq);

// Whether there is such a CDN for any domain.
bool has_purger(Database& database, const Cdns& configured);

Json cdn_progress_json(const CdnProgress& cdn);

}  // namespace edgelink
