#pragma once

#include "create-service/cli/command.hpp"

namespace edgelink {

Command stats_command();
Command clicks_import_command();
Command warm_command();

}  // namespace edgelink
