#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "create-service/base/json_fwd.hpp"
#include "create-service/base/time.hpp"

namespace edgelink {

// Unlike Json::dump, replaces invalid UTF-8 and does not throw. An indent of -1 gives one line.
std::string json_text(const Json& value, int indent = -1);

// For text from outside. Throws a 400 Problem for bad syntax, a repeated member, a NUL character,
// nesting over 32 deep, over 1,000 members in an object or over 100,000 values in all.
Json parse_json(std::string_view text);

template <typename T>
Json json_or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

// In RFC 3339.
Json json_or_null(const std::optional<Time>& time);

}  // namespace edgelink
