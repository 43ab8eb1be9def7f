#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "create-service/base/json_fwd.hpp"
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

// The terminal and the HTML report show the same tables.
struct Table {
  std::string title;
  std::string explanation;
  std::vector<std::vector<std::string>> rows;  // the first is the header, except in the summary
};

Table summary_table(const Findings& findings);
Table zone_table(const Findings& findings);
Table cdn_table(const Findings& findings);
Table cdn_cost_table(const CdnFinding& cdn);

Json findings_json(const Findings& findings, const Advice& advice);

// One page that loads nothing else, and holds no code or address from the log.
std::string html_report(const Findings& findings, const Advice& advice);

}  // namespace edgelink::tune
