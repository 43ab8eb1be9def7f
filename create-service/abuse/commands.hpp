#pragma once

#include <vector>

#include "tools/cli/command.hpp"

namespace edgelink {

// block host, block owner, block list and block lift.
std::vector<Command> block_commands();

// blocklist show.
Command blocklist_command();

}  // namespace edgelink
