#pragma once

#include <optional>
#include <string>
#include <vector>

#include "create-service/links/find/link_selection.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// Takes `tags` off the selected links, and gives each of those `replacement` if there is one. Each
// link's history records an edit. It commits 1,000 links at a time.
void replace_tags(Database& database, const LinkSelection& within,
                  const std::vector<std::string>& tags,
                  const std::optional<std::string>& replacement, const std::string& actor);

}  // namespace edgelink
