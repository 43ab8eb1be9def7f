#pragma once

#include "tools/cli/command.hpp"

namespace edgelink {

int run_up(Service& service, const Arguments& arguments);

}  // namespace edgelink
