#pragma once

#include "create-service/cli/command.hpp"

namespace edgelink {

int run_up(Service& service, const Arguments& arguments);

}  // namespace edgelink
