#pragma once

#include "create-service/cli/command.hpp"

namespace edgelink {

Command import_command();
Command export_command();

}  // namespace edgelink
