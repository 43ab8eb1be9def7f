#pragma once

#include "tools/wiring/service.hpp"

namespace edgelink {

// Runs the API, the console and the background jobs, until SIGTERM or SIGINT.
void serve(Service& service);

}  // namespace edgelink
