#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/link_key.hpp"
#include "create-service/postgres/postgres.hpp"

// Statements about all CDNs' queues at once. PurgeQueue has those of one CDN's worker.

namespace edgelink {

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

// Notes that the CDNs `in_use` still are, and retires those that no instance has used for 10
// minutes. Returns their names. A retired CDN holds up neither takedowns nor the log's pruning.
std::vector<std::string> retire_absent_cdns(Database& database,
                                            const std::vector<std::string>& in_use);

// Deletes one retired CDN with its queue, if it has been out of use for 30 days.
bool forget_retired_cdn(Database& database, const std::string& name);

// Drops a batch of the new aliases that have waited longer than `age`, and returns how many.
std::int64_t forget_old_aliases(Database& database, const std::string& cdn, Duration age);

// How far one CDN has got with some links.
struct CdnProgress {
  std::string name;
  std::string kind;
  // "pending"; "purged" once; "confirming" the second purge; "done". That of the slowest link.
  std::string state;
  std::string error;  // of its last call, if that failed
};

// For the changes to these codes up to `seq`, on each registered CDN that serves the domain.
std::vector<CdnProgress> purge_progress(Database& database, const std::string& domain,
                                        const std::vector<std::string>& codes, std::int64_t seq);

// The last change that took one of a link's answers back.
struct LatestRevocation {
  std::int64_t seq = 0;  // if the log has none, where it was pruned
  std::int64_t database_id = 0;
  bool is_recent = false;
};

LatestRevocation latest_revocation(Database& database, LinkKey key, Duration recent_for);

}  // namespace edgelink
