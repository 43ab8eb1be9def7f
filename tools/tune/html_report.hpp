#pragma once

#include <string>

#include "tools/tune/advice.hpp"
#include "tools/tune/findings.hpp"

namespace edgelink::tune {

// One page that loads nothing else, and holds no code or address from the log.
std::string html_report(const Findings& findings, const Advice& advice);

}  // namespace edgelink::tune
