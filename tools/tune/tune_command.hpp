#pragma once

#include "tools/cli/command.hpp"

namespace edgelink {

Command tune_command();

}  // namespace edgelink
