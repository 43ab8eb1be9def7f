#pragma once

#include <vector>

#include "create-service/base/feature.hpp"

namespace edgelink {

// The jobs that hold existing links against blocklists, blocks and Web Risk.
std::vector<Job> recheck_jobs();

}  // namespace edgelink
