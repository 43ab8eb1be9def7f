#include "create-service/api/routes/link_routes.hpp"
#include "create-service/links/cleanup.hpp"
#include "create-service/links/find/link_counts.hpp"
#include "create-service/links/log/clock_watch.hpp"
#include "create-service/links/log/link_outbox.hpp"
#include "create-service/links/log/log_lock.hpp"
#include "tools/wiring/features.hpp"

namespace edgelink {

Links& Service::links() {
  const auto limiter = [&limits = rate_limits()](const Caller& caller) {
    return limits.take_creates(caller, caller.address, 1);
  };
  return get<Links>(database(), domains(), policy(), limiter);
}

std::vector<Route> link_api(Service& service) {
  return link_routes(service.database(), service.links(), service.domains());
}

std::vector<Job> link_jobs(Service& service) {
  Database& database = service.database();
  std::vector<Job> jobs = cleanup_jobs(service.settings(), database);
  jobs.push_back(clock_watch_job(database));
  jobs.push_back(log_lock_job(database));
  jobs.push_back(outbox_job(database));
  jobs.push_back(link_counts_job(database));
  jobs.push_back(domains_job(service.domains()));
  return jobs;
}

}  // namespace edgelink
