#pragma once

#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// What the service may give up on. Clicks have accounts of their own.
enum class Loss {
  kAliasPurges,    // of one CDN, after waiting too long
  kCdnPurges,      // the queue of a CDN that has left the settings
  kEdges,          // silent ones, for which takedowns no longer wait
  kLogChanges,     // gaps: the log was pruned before a consumer had read it
  kWorkerCommits,  // writes that a Citus worker never finished
};

// Counts it in a metric, logs it, and keeps it for `doctor`. `subject` names the CDN, edge or
// consumer. Throws Unavailable, but only after the first two.
void report_loss(Database& database, Loss loss, std::string_view subject, std::int64_t amount = 1);

// Prometheus sees a counter rise only if it has seen it before.
void export_loss_counters();

struct RecentLoss {
  std::string_view description;
  std::string_view remedy;
  std::string subject;
  std::int64_t amount = 0;
  Time lost_at;  // the latest
};

// Those of the last day, the latest first, and at most 20.
std::vector<RecentLoss> recent_losses(Database& database);

}  // namespace edgelink
