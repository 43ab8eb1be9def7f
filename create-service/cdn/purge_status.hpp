#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "create-service/base/jobs.hpp"
#include "create-service/base/json_fwd.hpp"
#include "create-service/cdn/cdns.hpp"
#include "create-service/postgres/postgres.hpp"

// Statements about all CDNs' queues at once. PurgeQueue has those of one CDN's worker.

namespace edgelink {

// The changes that make a cached answer wrong, spelt as in the index link_changes_purged.
inline constexpr std::string_view kIsPurgedForProof =
    "kind NOT IN ('create', 'alias', 'import', 'tick')";

// Of every CDN that any instance has purged, by name. Each is the API's PurgeBacklog.
std::vector<Json> purge_backlogs(Database& database);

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
