#pragma once

#include "create-service/links/link_edit.hpp"
#include "tools/cli/command.hpp"

namespace edgelink {

// The options that `create` and `edit` share.
std::vector<Option> link_options();

// What those of them that were typed say.
LinkEdit link_options_in(const Arguments& arguments);

// Says so if an option was stored, but has no effect on the link as it now is.
void warn_of_idle_options(const Arguments& arguments, const Link& link);

}  // namespace edgelink
