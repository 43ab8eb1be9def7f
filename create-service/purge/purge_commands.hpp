#pragma once

#include "create-service/cli/command.hpp"

namespace edgelink {

Command disable_command();
Command purge_command();

}  // namespace edgelink
