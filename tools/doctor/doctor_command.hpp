#pragma once

#include "tools/cli/command.hpp"

namespace edgelink {

Command doctor_command();

}  // namespace edgelink
