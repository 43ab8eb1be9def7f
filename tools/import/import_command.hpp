#pragma once

#include "tools/cli/command.hpp"

namespace edgelink {

Command import_command();

}  // namespace edgelink
