#pragma once

#include <nlohmann/json_fwd.hpp>

namespace edgelink {

// Keeps members in the order written. Headers include this file; sources include json.hpp.
using Json = nlohmann::ordered_json;

}  // namespace edgelink
