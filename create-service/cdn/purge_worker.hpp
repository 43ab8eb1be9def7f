#pragma once

#include <optional>
#include <thread>
#include <vector>

#include "create-service/base/time.hpp"
#include "create-service/cdn/cdns.hpp"
#include "create-service/cdn/edge_watch.hpp"
#include "create-service/links/domains/domains.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// What a purge waits for.
struct PurgeConditions {
  EdgeWatch::ReadApplied read_applied;
  std::function<std::string()> refusal;  // why no CDN may be called, or ""
  Duration standby{0};                   // how long what is due is left to other instances
};

// A thread for each configured CDN, which purges until this is destroyed. Any number of instances
// and commands may do so at once.
class PurgeWorkers {
 public:
  PurgeWorkers(const Settings& settings, Database& database, const Domains& domains,
               const Cdns& cdns, const PurgeConditions& conditions);
  ~PurgeWorkers();

 private:
  std::optional<EdgeWatch> watch_;  // if there is a CDN
  std::vector<std::jthread> threads_;
};

}  // namespace edgelink
