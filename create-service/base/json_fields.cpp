#include "create-service/base/json_fields.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "create-service/base/json.hpp"
#include "create-service/base/problem.hpp"

namespace edgelink {
namespace {

std::optional<std::int64_t> whole_number_in(const Json& value) {
  constexpr std::uint64_t kLargest = std::numeric_limits<std::int64_t>::max();
  const bool fits = value.is_number_unsigned() ? value.get<std::uint64_t>() <= kLargest
                                               : value.is_number_integer();
  return fits ? std::optional(value.get<std::int64_t>()) : std::nullopt;
}

}  // namespace

JsonFields::JsonFields(const Json& object, std::initializer_list<std::string_view> known)
    : object_(object) {
  constexpr std::size_t kMaxNameBytes = 100;
  if (!object.is_object()) throw bad_field("body", "must be a JSON object");
  for (auto member = object.begin(); member != object.end(); ++member) {
    if (std::find(known.begin(), known.end(), member.key()) != known.end()) continue;
    throw bad_field(member.key().substr(0, kMaxNameBytes),
                    fmt::format("is an unknown field; the fields are: {}", fmt::join(known, ", ")));
  }
}

const Json* JsonFields::find(std::string_view name) const {
  const auto member = object_.find(name);
  return member == object_.end() || member->is_null() ? nullptr : &*member;
}

std::string JsonFields::required_text(std::string_view name) const {
  std::optional<std::string> value = text(name);
  if (!value) throw bad_field(name, "is required");
  return std::move(*value);
}

std::optional<std::string> JsonFields::text(std::string_view name) const {
  const Json* value = find(name);
  if (value == nullptr) return std::nullopt;
  if (!value->is_string()) throw bad_field(name, "must be a string");
  return value->get<std::string>();
}

std::optional<std::int64_t> JsonFields::integer(std::string_view name, std::int64_t min,
                                                std::int64_t max) const {
  const Json* value = find(name);
  if (value == nullptr) return std::nullopt;
  return integer_field(name, whole_number_in(*value), min, max);
}

std::optional<std::int64_t> JsonFields::integer(std::string_view name) const {
  const Json* value = find(name);
  if (value == nullptr) return std::nullopt;
  const auto number = whole_number_in(*value);
  if (!number) throw bad_field(name, "must be a whole number");
  return number;
}

std::optional<bool> JsonFields::boolean(std::string_view name) const {
  const Json* value = find(name);
  if (value == nullptr) return std::nullopt;
  if (!value->is_boolean()) throw bad_field(name, "must be true or false");
  return value->get<bool>();
}

std::optional<Time> JsonFields::time(std::string_view name) const {
  const Json* value = find(name);
  if (value == nullptr) return std::nullopt;
  return time_field(name, value->is_string() ? value->get<std::string>() : "");
}

std::optional<std::vector<std::string>> JsonFields::text_list(std::string_view name) const {
  const Json* value = find(name);
  if (value == nullptr) return std::nullopt;
  const auto is_string = [](const Json& item) { return item.is_string(); };
  if (!value->is_array() || !std::all_of(value->begin(), value->end(), is_string)) {
    throw bad_field(name, "must be an array of strings");
  }
  return value->get<std::vector<std::string>>();
}

const Json& JsonFields::required_array(std::string_view name) const {
  const Json* value = find(name);
  if (value == nullptr) throw bad_field(name, "is required");
  if (!value->is_array()) throw bad_field(name, "must be an array");
  return *value;
}

std::int64_t integer_field(std::string_view name, std::optional<std::int64_t> number,
                           std::int64_t min, std::int64_t max) {
  if (!number || *number < min || *number > max) {
    throw bad_field(name, fmt::format("must be a whole number from {} to {}", min, max));
  }
  return *number;
}

Time time_field(std::string_view name, std::string_view text) {
  const std::optional<Time> time = parse_rfc3339(text);
  if (!time) {
    throw bad_field(name, "must be an RFC 3339 time with an offset, such as 2030-01-31T12:00:00Z");
  }
  return *time;
}

bool JsonFields::has(std::string_view name) const {
  return object_.contains(name);
}

const Json& JsonFields::json(std::string_view name) const {
  static const Json kNull;
  const Json* value = find(name);
  return value == nullptr ? kNull : *value;
}

}  // namespace edgelink
