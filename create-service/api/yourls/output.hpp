#pragma once

#include <string_view>

#include "create-service/api/request.hpp"

namespace edgelink::yourls {

enum class Format { kXml, kJson, kSimple };

// XML unless the request says otherwise. As in YOURLS, a format that is not known is plain text.
Format format_of(const Request& request);

// `simple` is the whole answer in plain text.
Response output(Format format, int status, const Json& fields, std::string_view simple);

// What `shorturl` answers when it makes no link. `code` is such as "error:keyword".
Json failure_fields(int status, std::string_view code, std::string_view message);

}  // namespace edgelink::yourls
