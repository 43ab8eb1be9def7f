#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/tune/findings.hpp"

namespace edgelink::tune {

struct Advice {
  ZoneFinding zone;
  CdnFinding cdn;
  std::uint64_t zone_for_all_links = 0;  // bytes
  std::vector<std::string> directives;   // lines for the http block, comments included
  std::vector<std::string> notes;        // what limits the findings
};

Advice advise(const Findings& findings);

// As NGINX spells it: "64m".
std::string size_text(std::uint64_t bytes);
// "12.3%"
std::string percent_text(double share);

}  // namespace edgelink::tune
