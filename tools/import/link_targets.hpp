#pragma once

#include <string>

#include "create-service/links/link_policy.hpp"
#include "create-service/store/link_row.hpp"

namespace edgelink {

struct TargetFault {
  std::string reason;          // empty if there is none
  bool is_short_link = false;  // the link's own target is one of ours
};

// Normalises all of an imported link's targets, and passes them through the policy unless the link
// is disabled or expired.
TargetFault check_imported_targets(Link& link, const LinkPolicy& policy, Time now);

}  // namespace edgelink
