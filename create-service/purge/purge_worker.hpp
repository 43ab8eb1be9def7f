#pragma once

#include <thread>
#include <vector>

#include "create-service/base/jobs.hpp"
#include "create-service/base/time.hpp"
#include "create-service/links/domains.hpp"
#include "create-service/purge/cdns.hpp"
#include "create-service/store/postgres.hpp"

namespace edgelink {

// Starts a thread for each configured CDN, which purges until it is destroyed. Any number of
// instances and commands may do so at once.
// With a `standby`, they leave what is due to other instances for that long.
std::vector<std::jthread> start_purge_workers(const Settings& settings, Database& database,
                                              const Domains& domains, const Cdns& cdns,
                                              Duration standby = {});

// The same as a job of the service.
Job purge_job(const Settings& settings, Database& database, const Domains& domains,
              const Cdns& cdns);

}  // namespace edgelink
