#include "create-service/api/routes/link_routes.hpp"
#include "create-service/links/cleanup.hpp"
#include "create-service/links/find/link_counts.hpp"
#include "create-service/links/log/link_outbox.hpp"
#include "create-service/links/log/log_lock.hpp"
#include "create-service/postgres/clock_watch.hpp"
#include "tools/wiring/features.hpp"

namespace edgelink {

Links& Service::links() {
  return get<Links>(database(), domains(), policy());
}

std::vector<Route> link_api(Service& service) {
  std::vector<Route> routes = owner_routes(service.database());
  add_routes(routes, link_routes(service.links(), service.domains()));
  add_routes(routes, edit_routes(service.links(), service.rate_limits(), service.domains()));
  return routes;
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
