#include "create-service/api/request.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <stdexcept>

#include "common/text.hpp"
#include "create-service/api/http/http_text.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/json_fields.hpp"

namespace edgelink {
namespace {

const std::string* value_named(const Headers& pairs, std::string_view name) {
  for (const auto& [key, value] : pairs) {
    if (key == name) return &value;
  }
  return nullptr;
}

std::optional<std::string_view> viewed(const std::string* text) {
  return text == nullptr ? std::nullopt : std::optional<std::string_view>(*text);
}

}  // namespace

const std::string& Request::parameter(std::string_view name) const {
  const std::string* value = value_named(path_parameters, name);
  if (value == nullptr) throw std::logic_error("the route has no parameter " + std::string(name));
  return *value;
}

std::optional<std::string_view> Request::header(std::string_view lower_case_name) const {
  return viewed(value_named(headers, lower_case_name));
}

std::optional<std::string_view> Request::query(std::string_view name) const {
  return viewed(value_named(query_parameters, name));
}

std::optional<std::int64_t> Request::query_integer(std::string_view name, std::int64_t min,
                                                   std::int64_t max) const {
  const auto text = query(name);
  if (!text) return std::nullopt;
  return integer_field(name, parse_number<std::int64_t>(*text), min, max);
}

std::optional<Time> Request::query_time(std::string_view name) const {
  const auto given = query(name);
  if (!given) return std::nullopt;
  // An offset's '+' arrives as a space unless the client escaped it.
  std::string text(*given);
  std::replace(text.begin(), text.end(), ' ', '+');
  return time_field(name, text);
}

void Request::allow_query(std::initializer_list<std::string_view> names) const {
  for (const auto& [name, value] : query_parameters) {
    if (std::find(names.begin(), names.end(), name) != names.end()) continue;
    throw bad_field(name, names.size() == 0
                              ? "is not a parameter; this route takes none"
                              : fmt::format("is not a parameter; use {}", fmt::join(names, ", ")));
  }
}

Response json_response(const Json& body, int status) {
  return {.status = status, .content_type = "application/json", .body = json_text(body)};
}

Json problem_json(const Problem& problem) {
  std::string code = problem.code;
  if (code.empty()) code = ascii_lower(reason_phrase(problem.status));
  std::ranges::replace(code, ' ', '_');
  Json json{{"type", "about:blank"},
            {"title", reason_phrase(problem.status)},
            {"status", problem.status},
            {"code", code},
            {"detail", problem.what()}};
  if (!problem.field.empty()) json["field"] = problem.field;
  return json;
}

}  // namespace edgelink
