#pragma once

#include "tools/cli/command.hpp"

namespace edgelink {

Command stats_command();
Command clicks_import_command();
Command warm_command();

}  // namespace edgelink
