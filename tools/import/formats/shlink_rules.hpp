#pragma once

#include <string>

#include "create-service/base/json_fwd.hpp"

namespace edgelink {

// Replaces the `redirectRules` of a link from Shlink, or Shlink 3's `deviceLongUrls`, with `rules`
// of ours. If that cannot be done, it leaves `hasRedirectRules` true and returns why.
std::string translate_shlink_rules(Json& link);

}  // namespace edgelink
