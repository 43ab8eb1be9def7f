#pragma once

#include "create-service/api/router.hpp"
#include "create-service/base/jobs.hpp"
#include "tools/wiring/service.hpp"

namespace edgelink {

// What each feature gives `serve` to run.
std::vector<Route> link_api(Service& service);
std::vector<Job> link_jobs(Service& service);
std::vector<Route> takedown_api(Service& service);
std::vector<Job> takedown_jobs(Service& service);
std::vector<Route> click_api(Service& service);
std::vector<Job> counting_jobs(Service& service);
std::vector<Job> abuse_jobs(Service& service);

}  // namespace edgelink
