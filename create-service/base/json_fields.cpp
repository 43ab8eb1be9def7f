#include "create-service/base/json_fields.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "create-service/base/json.hpp"
#include "create-service/base/problem.hpp"

namespace edgelink {
namespace {

bool is_whole_number(const Json& value) {
  return value.is_number_unsigned() ? std::in_range<std::int64_t>(value.get<std::uint64_t>())
                                    : value.is_number_integer();
}

bool is_text_list(const Json& value) {
  return value.is_array() && std::all_of(value.begin(), value.end(), std::mem_fn(&Json::is_string));
}

// Empty if the field is absent. `cause` is for one that `fits` refuses.
template <typename T, typename Fits>
std::optional<T> value_as(const Json& value, std::string_view name, Fits fits, const char* cause) {
  if (value.is_null()) return std::nullopt;
  if (!std::invoke(fits, value)) throw bad_field(name, cause);
  return value.get<T>();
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

std::string JsonFields::required_text(std::string_view name) const {
  std::optional<std::string> value = text(name);
  if (!value) throw bad_field(name, "is required");
  return std::move(*value);
}

std::optional<std::string> JsonFields::text(std::string_view name) const {
  return value_as<std::string>(json(name), name, &Json::is_string, "must be a string");
}

std::optional<std::int64_t> JsonFields::integer(std::string_view name, std::int64_t min,
                                                std::int64_t max) const {
  if (json(name).is_null()) return std::nullopt;
  return integer_field(name, is_whole_number(json(name)) ? integer(name) : std::nullopt, min, max);
}

std::optional<std::int64_t> JsonFields::integer(std::string_view name) const {
  return value_as<std::int64_t>(json(name), name, is_whole_number, "must be a whole number");
}

std::optional<bool> JsonFields::boolean(std::string_view name) const {
  return value_as<bool>(json(name), name, &Json::is_boolean, "must be true or false");
}

std::optional<Time> JsonFields::time(std::string_view name) const {
  const Json& value = json(name);
  if (value.is_null()) return std::nullopt;
  return time_field(name, value.is_string() ? value.get<std::string>() : "");
}

std::optional<std::vector<std::string>> JsonFields::text_list(std::string_view name) const {
  return value_as<std::vector<std::string>>(json(name), name, is_text_list,
                                            "must be an array of strings");
}

const Json& JsonFields::required_array(std::string_view name) const {
  const Json& value = json(name);
  if (!value.is_array())
    throw bad_field(name, value.is_null() ? "is required" : "must be an array");
  return value;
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
  const auto member = object_.find(name);
  return member == object_.end() ? kNull : *member;
}

}  // namespace edgelink
