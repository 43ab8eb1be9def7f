#pragma once

#include "create-service/base/urls/target_url.hpp"
#include "create-service/links/domains/domains.hpp"

namespace edgelink {

// Whether a target has this base URL's host, and lies under its path. A name counts on every port.
// An address, or any spelling of loopback, counts only on its own, since such hosts serve many
// things.
bool leads_under(std::string_view base_url, const TargetParts& target);

// The same for any short domain or alias. `www.` plus one of those is often a site on another
// server, so it counts only if it is listed itself.
bool leads_to_own_domain(const Domains& domains, const TargetParts& target);

}  // namespace edgelink
