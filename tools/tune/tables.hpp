#pragma once

#include <string>
#include <vector>

#include "create-service/base/json_fwd.hpp"
#include "tools/tune/advice.hpp"
#include "tools/tune/findings.hpp"

namespace edgelink::tune {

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

}  // namespace edgelink::tune
