#pragma once

#include <optional>
#include <string>

#include "nginx-module/lookup/clock.hpp"
#include "nginx-module/lookup/zone.hpp"

namespace edgelink {

// Fills a new zone, which no other process uses yet, from the state in `folder`. Returns the list
// of domains, or nothing if there is no state. If the state is of no use, it leaves the zone empty
// and throws the reason.
std::optional<std::string> read_state(const std::string& folder, Zone& zone, const Clock& clock);

}  // namespace edgelink
