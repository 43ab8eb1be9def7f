#pragma once

#include "create-service/base/json_fields.hpp"
#include "create-service/links/domains/domains.hpp"
#include "create-service/links/link_row.hpp"

namespace edgelink {

// As the API and --json show it.
Json link_json(const Link& link, const Domains& domains);

// Sets the fields that a create and an edit both take, where the body has them. Null clears one.
void read_link_fields(const JsonFields& fields, Link& link);

}  // namespace edgelink
