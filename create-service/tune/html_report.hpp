#pragma once

#include <string>

#include "create-service/tune/advice.hpp"
#include "create-service/tune/findings.hpp"

namespace edgelink::tune {

// One page that loads nothing else, and holds no code or address from the log.
std::string html_report(const Findings& findings, const Advice& advice);

}  // namespace edgelink::tune
