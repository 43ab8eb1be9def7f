#pragma once

#include <functional>
#include <stop_token>

#include "create-service/cdn/cdns.hpp"
#include "create-service/cdn/edge_watch.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {

struct PurgeContext {
  const Settings& settings;
  Database& database;
  const Domains& domains;
  EdgeWatch::ReadApplied read_applied;
  std::function<std::string()> refusal;  // why no CDN may be called, or ""
  Duration standby{0};                   // how long a due purge is left to other instances
};

// Purges each CDN on a thread of its own, until `stop`. Any number of instances and commands may do
// so at once.
void run_purge_workers(const Cdns& cdns, const PurgeContext& context, const std::stop_token& stop);

}  // namespace edgelink
