#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// The owners after `after`, in order of name: those with links on these domains, or without
// `domains` all that have a link or a key. Just after an upgrade, until the links have first been
// counted, it misses the older links.
std::vector<std::string> link_owners(Database& database,
                                     const std::optional<std::vector<std::string>>& domains,
                                     const std::string& after, std::int64_t limit);

}  // namespace edgelink
