#pragma once

#include <string>
#include <vector>

#include "tools/tune/findings.hpp"

namespace edgelink::tune {

// Reads the logs as one, merged by time, so that rotated files may come in any order and several
// edges' logs count as one edge's. Throws InputError, also if they hold no request for a code.
Findings analyse_logs(const std::vector<std::string>& paths, const std::string& prefix,
                      const Assumptions& assumptions);

}  // namespace edgelink::tune
