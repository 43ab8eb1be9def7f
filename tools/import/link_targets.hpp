#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "create-service/links/link_policy.hpp"
#include "create-service/links/link_row.hpp"

namespace edgelink {

struct TargetFault {
  std::string reason;  // empty if there is none
  // If that is all that is wrong: the targets that are short links of ours, as for target_at().
  std::vector<std::size_t> short_links;
};

// Normalises all of an imported link's targets, and passes them through the policy unless the link
// is disabled or expired.
TargetFault check_imported_targets(Link& link, const LinkPolicy& policy, Time now);

}  // namespace edgelink
