#pragma once

#include "tools/cli/command.hpp"

namespace edgelink {

Command import_command();
Command export_command();

}  // namespace edgelink
