#pragma once

#include "nginx-module/http/config.hpp"

// Runs the state on disk in NGINX's processes that may wait for a disk. Both functions do nothing
// without edgelink_state_path.
namespace edgelink {

// Has NGINX make the folder, and write the state from its cache manager.
void declare_state(ngx_conf_t* cf, MainConfig& config);

// Reads the state into a zone that is new. The master does so before it starts that zone's workers,
// so that after a reload or a binary upgrade the old ones serve meanwhile.
void start_from_state(const MainConfig& config, ngx_log_t* log);

}  // namespace edgelink
