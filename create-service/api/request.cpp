#include "create-service/api/request.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/beast/http/rfc7230.hpp>
#include <boost/beast/http/status.hpp>
#include <stdexcept>
#include <utility>

#include "common/text.hpp"
#include "common/utf8.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/json_fields.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kMaxFields = 50;

std::string checked_text(std::string_view name, std::string text) {
  if (!is_utf8(text) || text.find('\0') != std::string::npos) {
    throw bad_field(name, "must be valid UTF-8, without a NUL character");
  }
  return text;
}

void add_field(Headers& fields, std::string name, std::string value) {
  if (!name.ends_with("[]") && value_named(fields, name)) throw bad_field(name, "is given twice");
  if (fields.size() == kMaxFields) throw bad_field("query", "has more than 50 parameters");
  fields.emplace_back(std::move(name), std::move(value));
}

// From a header's value such as `form-data; name="url"`. Empty if it has no such parameter.
std::string header_parameter(std::string_view header, std::string_view wanted) {
  header.remove_prefix(std::min(header.find(';'), header.size()));
  for (const auto& [name, value] : boost::beast::http::param_list(header)) {
    if (ascii_lower(name) == wanted) return value;
  }
  return {};
}

// RFC 7578. PHP's cURL sends this whenever it is given its fields as an array.
Headers multipart_fields(const std::string& body, const std::string& boundary) {
  const auto malformed = [] { return bad_field("body", "is not valid multipart/form-data"); };
  const std::string text = "\r\n" + body;
  const std::string delimiter = "\r\n--" + boundary;
  std::string_view rest = text;
  const auto take_through = [&](std::string_view mark) {
    const std::size_t end = rest.find(mark);
    if (end == std::string_view::npos) throw malformed();
    return std::exchange(rest, rest.substr(end + mark.size())).substr(0, end);
  };
  constexpr std::size_t kMaxBoundaryBytes = 70;
  if (boundary.empty() || boundary.size() > kMaxBoundaryBytes) throw malformed();
  Headers fields;
  for (take_through(delimiter); !rest.starts_with("--");) {
    const std::string_view head = take_through("\r\n\r\n");
    const std::size_t start = ascii_lower(head).find("\r\ncontent-disposition:");
    if (start == std::string::npos) throw malformed();
    std::string_view line = head.substr(start + 2);
    const std::string name = checked_text("body", header_parameter(take_until(line, '\r'), "name"));
    add_field(fields, name, checked_text(name, std::string(take_through(delimiter))));
  }
  return fields;
}

std::string_view bearer_key(const Request& request) {
  std::string_view credentials = request.header("authorization").value_or("");
  return ascii_lower(take_until(credentials, ' ')) == "bearer" ? trimmed(credentials) : "";
}

Response problem_document(const Request& /*request*/, const Problem& problem) {
  return {problem.status, "application/problem+json", json_text(problem_json(problem))};
}

}  // namespace

std::optional<std::string_view> value_named(const Headers& pairs, std::string_view name) {
  const auto found = std::ranges::find(pairs, name, &Headers::value_type::first);
  return found == pairs.end() ? std::nullopt : std::optional<std::string_view>(found->second);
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

std::string decoded_text(std::string_view name, std::string_view encoded) {
  return checked_text(name, percent_decoded(encoded));
}

// Not Boost.URL's parser: it refuses characters that clients send unescaped, such as '|' and '['.
Headers query_fields(std::string_view query) {
  std::string text(query);
  std::ranges::replace(text, '+', ' ');
  Headers fields;
  for (std::string_view rest = text; !rest.empty();) {
    std::string_view value = take_until(rest, '&');
    if (value.empty()) continue;
    const std::string name = decoded_text("query", take_until(value, '='));
    add_field(fields, name, decoded_text(name, value));
  }
  return fields;
}

Headers form_fields(const Request& request) {
  const std::string_view header = request.header("content-type").value_or("");
  const std::string type = ascii_lower(trimmed(header.substr(0, header.find(';'))));
  if (type == "application/x-www-form-urlencoded") return query_fields(request.body);
  if (type != "multipart/form-data") return {};
  return multipart_fields(request.body, header_parameter(header, "boundary"));
}

std::string_view reason_phrase(int status) {
  return boost::beast::http::obsolete_reason(static_cast<boost::beast::http::status>(status));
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

constexpr Dialect kOwnDialect{.key_of = bearer_key, .refusal = problem_document};

}  // namespace edgelink
