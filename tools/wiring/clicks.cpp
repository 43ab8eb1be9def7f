#include "create-service/api/routes/stats_routes.hpp"
#include "create-service/clicks/click_jobs.hpp"
#include "tools/wiring/features.hpp"

namespace edgelink {

ClickStats& Service::click_stats() {
  return get<ClickStats>(settings_, database(), domains());
}

std::vector<Route> click_api(Service& service) {
  return stats_routes(service.links(), service.click_stats());
}

std::vector<Job> counting_jobs(Service& service) {
  return click_jobs(service.settings(), service.database(), service.redis());
}

}  // namespace edgelink
