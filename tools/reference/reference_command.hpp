#pragma once

#include "tools/cli/command.hpp"

namespace edgelink {

// The references describe this command too, so the list is asked for only when it runs.
Command reference_command(std::vector<Command> (*all_commands)());

}  // namespace edgelink
