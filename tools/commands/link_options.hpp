#pragma once

#include "create-service/links/link_edit.hpp"
#include "tools/cli/command.hpp"

namespace edgelink {

// The options that `create` and `edit` share.
std::vector<Option> link_options();

// What those of them that were typed say.
LinkEdit link_options_in(const Arguments& arguments);

}  // namespace edgelink
