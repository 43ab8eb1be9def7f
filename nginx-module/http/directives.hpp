#pragma once

#include "nginx-module/backends/nginx.hpp"

namespace edgelink {

// The module's directives, ending in an empty one.
extern ngx_command_t directives[];

}  // namespace edgelink
