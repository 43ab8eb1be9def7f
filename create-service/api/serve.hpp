#pragma once

#include "tools/cli/command.hpp"

namespace edgelink {

int run_serve(Service& service, const Arguments& arguments);

}  // namespace edgelink
