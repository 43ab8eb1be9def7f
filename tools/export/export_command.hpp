#pragma once

#include "tools/cli/command.hpp"

namespace edgelink {

Command export_command();

}  // namespace edgelink
