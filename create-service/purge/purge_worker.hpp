#pragma once

#include <thread>
#include <vector>

namespace edgelink {

class Service;

// Starts a thread for each configured CDN, which purges until it is destroyed. Any number of
// instances and commands may do so at once.
std::vector<std::jthread> start_purge_workers(Service& service);

}  // namespace edgelink
