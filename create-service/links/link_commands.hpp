#pragma once

#include <vector>

#include "create-service/cli/command.hpp"

namespace edgelink {

// create, show, list and restore.
std::vector<Command> link_commands();

}  // namespace edgelink
