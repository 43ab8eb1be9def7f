#pragma once

#include "create-service/base/urls/target_url.hpp"
#include "create-service/links/domains/domains.hpp"

namespace edgelink {

// Whether a target leads back to this shortener: to a short domain's host, under its base URL's
// path. A name counts on every port. An address, or any spelling of loopback, counts only on its
// own port, since such hosts serve many things.
bool leads_to_own_domain(const Domains& domains, const TargetParts& target);

}  // namespace edgelink
