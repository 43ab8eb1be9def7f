#pragma once

#include <vector>

#include "tools/cli/command.hpp"

namespace edgelink {

// create, show, list and restore.
std::vector<Command> link_commands();

}  // namespace edgelink
