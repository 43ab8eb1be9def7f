#pragma once

#include <string>
#include <string_view>

#include "create-service/api/request.hpp"

namespace edgelink {

// Percent-decodes a value. Throws a 400 Problem unless it is then UTF-8 without a NUL.
std::string decoded_text(std::string_view name, std::string_view encoded);

// The fields of "a=1&b=2", checked likewise. Only a name that ends in "[]", which is PHP's way to
// send a list, may be given twice.
Headers query_fields(std::string_view query);

// The same for a body that is URL-encoded or multipart. A body of another type has no fields.
Headers form_fields(const Request& request);

}  // namespace edgelink
