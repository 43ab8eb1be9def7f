#pragma once

#include <thread>
#include <vector>

#include "create-service/base/time.hpp"

namespace edgelink {

class Service;

// Starts a thread for each configured CDN, which purges until it is destroyed. Any number of
// instances and commands may do so at once.
// With a `standby`, they leave what is due to other instances for that long.
std::vector<std::jthread> start_purge_workers(Service& service, Duration standby = {});

}  // namespace edgelink
