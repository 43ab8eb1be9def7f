#pragma once

#include "create-service/base/jobs.hpp"
#include "create-service/links/domains/domains.hpp"

namespace edgelink {

// All that looks after links, domains and the change log. Several instances may run it at once.
std::vector<Job> link_jobs(const Settings& settings, Database& database, const Domains& domains);

}  // namespace edgelink
