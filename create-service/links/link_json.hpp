#pragma once

#include "create-service/base/json_fwd.hpp"
#include "create-service/links/domains/domains.hpp"
#include "create-service/links/link_table.hpp"

namespace edgelink {

// As the API and --json show them.
Json link_json(const Link& link, const Domains& domains);
Json history_json(const std::vector<HistoryItem>& history);

}  // namespace edgelink
