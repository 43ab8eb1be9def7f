#pragma once

#include <optional>

#include "create-service/base/json_fwd.hpp"

// Between Shlink's redirect rules and ours, both as their APIs write them.

namespace edgelink::shlink {

// Empty for a rule that no visitor can match. Throws a 400 Problem for a condition that we lack.
std::optional<Json> rule_from_shlink(const Json& rule);

// Shlink has one value to a condition, so a rule of ours may become several. Throws a 501 Problem
// if Shlink has no way to say what they say.
Json rules_for_shlink(const Json& rules);

}  // namespace edgelink::shlink
