#pragma once

#include <string_view>

namespace edgelink {

// NGINX gives a worker the same signal whether the edge is stopping, reloading or being upgraded.
// Only in the first case may its last heartbeat say "stopped", and these tell which it is.

// Called in the master for each configuration that it takes into use.
void note_new_configuration(std::string_view edge_name) noexcept;

// Called in a worker as it exits. Whether the same master goes on under its edge's name.
bool is_reloading() noexcept;

// Called in a worker as it exits. False if other workers go on under its edge's name.
bool is_edge_stopping() noexcept;

}  // namespace edgelink
