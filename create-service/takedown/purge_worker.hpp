#pragma once

#include <optional>
#include <thread>
#include <vector>

#include "create-service/base/jobs.hpp"
#include "create-service/base/time.hpp"
#include "create-service/cdn/cdns.hpp"
#include "create-service/links/domains/domains.hpp"
#include "create-service/postgres/postgres.hpp"
#include "create-service/takedown/edge_watch.hpp"

namespace edgelink {

// A thread for each configured CDN, which purges until this is destroyed. Any number of instances
// and commands may do so at once.
class PurgeWorkers {
 public:
  // With a `standby`, they leave what is due to other instances for that long.
  PurgeWorkers(const Settings& settings, Database& database, const Domains& domains,
               const Cdns& cdns, Edges& edges, Duration standby = {});
  ~PurgeWorkers();

 private:
  std::optional<EdgeWatch> watch_;  // if there is a CDN
  std::vector<std::jthread> threads_;
};

// The same as a job of the service.
Job purge_job(const Settings& settings, Database& database, const Domains& domains,
              const Cdns& cdns, Edges& edges);

}  // namespace edgelink
