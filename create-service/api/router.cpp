#include "create-service/api/router.hpp"

#include <algorithm>
#include <optional>
#include <string>

#include "common/text.hpp"
#include "common/utf8.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kMaxQueryParameters = 50;

std::string decoded_text(std::string_view name, std::string_view encoded) {
  std::string text = percent_decoded(encoded);
  if (!is_utf8(text) || text.find('\0') != std::string::npos) {
    throw bad_field(name, "must be valid UTF-8, without a NUL character");
  }
  return text;
}

// The parameters, still encoded, if the path fits the pattern.
std::optional<Headers> fit_path(std::string_view pattern, std::string_view path) {
  if (pattern.ends_with('/') != path.ends_with('/')) return std::nullopt;
  Headers parameters;
  while (!pattern.empty() && !path.empty()) {
    const std::string_view wanted = take_until(pattern, '/');
    const std::string_view segment = take_until(path, '/');
    if (wanted.starts_with('{') && !segment.empty()) {
      parameters.emplace_back(wanted.substr(1, wanted.size() - 2), segment);
    } else if (wanted != segment) {
      return std::nullopt;
    }
  }
  if (!pattern.empty() || !path.empty()) return std::nullopt;
  return parameters;
}

void read_query(std::string query, Request& request) {
  std::replace(query.begin(), query.end(), '+', ' ');
  for (std::string_view rest = query; !rest.empty();) {
    std::string_view value = take_until(rest, '&');
    if (value.empty()) continue;
    const std::string name = decoded_text("query", take_until(value, '='));
    if (request.query(name)) throw bad_field(name, "is given twice");
    if (request.query_parameters.size() == kMaxQueryParameters) {
      throw bad_field("query", "has more than 50 parameters");
    }
    request.query_parameters.emplace_back(name, decoded_text(name, value));
  }
}

}  // namespace

const Route& Router::match(Request& request) const {
  if (const std::size_t mark = request.path.find('?'); mark != std::string::npos) {
    std::string query = request.path.substr(mark + 1);
    request.path.resize(mark);
    read_query(std::move(query), request);
  }
  const bool is_short = request.path == "/links" || request.path.starts_with("/links/");
  const std::string path = (is_short ? "/api" : "") + request.path;
  const std::string_view method = request.method == "HEAD" ? "GET" : request.method.c_str();

  const Route* best = nullptr;
  std::string allowed;
  for (const Route& route : routes_) {
    std::optional<Headers> parameters = fit_path(route.path, path);
    if (!parameters) continue;
    if (route.method != method) {
      if (allowed.find(route.method) != std::string::npos) continue;
      allowed.append(allowed.empty() ? "" : ", ").append(route.method);
      allowed.append(route.method == "GET" ? ", HEAD" : "");
    } else if (best == nullptr || parameters->size() < request.path_parameters.size()) {
      best = &route;
      request.path_parameters = std::move(*parameters);
    }
  }
  if (best == nullptr && allowed.empty()) {
    throw Problem(404, "there is no such route; /openapi.json lists them");
  }
  if (best == nullptr) {
    throw Problem(405, "this path takes only " + allowed, {}, {{"Allow", allowed}});
  }
  for (auto& [name, value] : request.path_parameters) {
    value = decoded_text(name, value);
  }
  return *best;
}

}  // namespace edgelink
