#pragma once

#include <string>
#include <string_view>

#include "nginx-module/lookup/clock.hpp"
#include "nginx-module/lookup/zone.hpp"

namespace edgelink {

// What an edge tells the service about itself. `name` holds nothing that JSON must escape.
std::string heartbeat_json(std::string_view name, std::int64_t postgres_address, Zone& zone,
                           const Clock& clock, bool stopped);

}  // namespace edgelink
