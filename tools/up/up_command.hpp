#pragma once

#include "tools/cli/command.hpp"

namespace edgelink {

Command up_command();

}  // namespace edgelink
