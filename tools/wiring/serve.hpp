#pragma once

#include "tools/wiring/service.hpp"

namespace edgelink {

// Runs these parts until SIGTERM or SIGINT. `only` has their names between commas, and is empty for
// all. Throws a Problem for an unknown name.
void serve(Service& service, std::string_view only);

struct PartStatus {
  std::string_view name;
  std::string_view work;  // "purges CDNs"
  bool is_running = false;
};

// Whether some instance has run each part in the last 10 s.
std::vector<PartStatus> part_statuses(Database& database);

}  // namespace edgelink
