#pragma once

#include "tools/cli/command.hpp"

namespace edgelink {

Command disable_command();
Command purge_command();

}  // namespace edgelink
