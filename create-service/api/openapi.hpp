#pragma once

#include "create-service/base/json_fwd.hpp"

namespace edgelink {

// Every embedded *openapi.json as one document, with the copies of /api/links under /links.
Json openapi_document();

}  // namespace edgelink
