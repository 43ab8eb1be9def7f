#pragma once

#include <vector>

#include "create-service/abuse/enforcement.hpp"
#include "create-service/base/jobs.hpp"
#include "create-service/base/settings.hpp"

namespace edgelink {

// The jobs that hold existing links against blocklists, blocks and Web Risk.
std::vector<Job> recheck_jobs(const Settings& settings, const Enforcement& enforcement);

}  // namespace edgelink
