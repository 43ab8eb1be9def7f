#include "create-service/abuse/enforcement.hpp"
#include "tools/wiring/features.hpp"

namespace edgelink {

Blocklists& Service::blocklists() {
  return get<Blocklists>(settings_);
}

Blocks& Service::blocks() {
  return get<Blocks>(database());
}

WebRisk& Service::web_risk() {
  return get<WebRisk>(settings_, blocklists(), redis());
}

AbusePolicy& Service::policy() {
  return get<AbusePolicy>(settings_, domains(), blocklists(), blocks(), web_risk());
}

RateLimits& Service::rate_limits() {
  return get<RateLimits>(settings_, redis());
}

Enforcement& Service::enforcement() {
  return get<Enforcement>(database(), links(), domains(), blocks(), blocklists(), web_risk());
}

std::vector<Job> abuse_jobs(Service& service) {
  return recheck_jobs(service.settings(), service.enforcement());
}

}  // namespace edgelink
