#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "create-service/store/postgres.hpp"

namespace edgelink {

// The owners after `after` that have links on those domains, or on any, in order of name. Just
// after an upgrade, until the links have first been counted, it knows only the owners of newer
// links.
std::vector<std::string> link_owners(Database& database,
                                     const std::optional<std::vector<std::string>>& domains,
                                     const std::string& after, std::int64_t limit);

}  // namespace edgelink
