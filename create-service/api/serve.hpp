#pragma once

#include "create-service/cli/command.hpp"

namespace edgelink {

int run_serve(Service& service, const Arguments& arguments);

}  // namespace edgelink
