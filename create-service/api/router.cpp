#include "create-service/api/router.hpp"

#include <algorithm>
#include <optional>
#include <string>

#include "common/text.hpp"

namespace edgelink {
namespace {

std::ptrdiff_t segment_count(std::string_view path) {
  return path.empty() ? 0 : 1 + std::ranges::count(path, '/');
}

// The parameters, still encoded, if the path fits the pattern.
std::optional<Headers> fit_path(std::string_view pattern, std::string_view path) {
  // A request is tried against every route, and most differ before their first parameter.
  if (!path.starts_with(pattern.substr(0, pattern.find('{')))) return std::nullopt;
  if (pattern.ends_with('/') != path.ends_with('/')) return std::nullopt;
  Headers parameters;
  while (!pattern.empty() && !path.empty()) {
    const std::string_view wanted = take_until(pattern, '/');
    const std::string_view start = path;
    std::string_view segment = take_until(path, '/');
    auto extra = wanted.ends_with("*}") ? segment_count(path) - segment_count(pattern) : 0;
    for (; extra > 0; --extra) {
      segment = start.substr(0, segment.size() + 1 + take_until(path, '/').size());
    }
    if (wanted.starts_with('{') && !segment.empty()) {
      parameters.emplace_back(trimmed(wanted, "{*}"), segment);
    } else if (wanted != segment) {
      return std::nullopt;
    }
  }
  if (!pattern.empty() || !path.empty()) return std::nullopt;
  return parameters;
}

std::string canonical_path(const std::string& path) {
  if (path == "/links" || path.starts_with("/links/")) return "/api" + path;
  for (const std::string_view version : {"/rest/v1/", "/rest/v2/", "/rest/v3/"}) {
    if (path.starts_with(version)) return "/rest/" + path.substr(version.size());
  }
  return path;
}

std::ptrdiff_t literal_count(const Route& route) {
  return segment_count(route.path) - std::ranges::count(route.path, '{');
}

}  // namespace

void split_off_query(Request& request) {
  const std::size_t mark = request.path.find('?');
  if (mark == std::string::npos) return;
  const std::string query = request.path.substr(mark + 1);
  // A refusal logs the path, and a query may hold an API key. So it is cut off before it is parsed.
  request.path.resize(mark);
  request.query_parameters = query_fields(query);
}

const Route& match_route(const std::vector<Route>& routes, Request& request) {
  const std::string path = canonical_path(request.path);
  const std::string_view method = request.method == "HEAD" ? "GET" : request.method.c_str();

  const Route* best = nullptr;
  std::string allowed;
  for (const Route& route : routes) {
    std::optional<Headers> parameters = fit_path(route.path, path);
    if (!parameters) continue;
    if (route.method != method) {
      if (allowed.find(route.method) != std::string::npos) continue;
      allowed.append(allowed.empty() ? "" : ", ").append(route.method);
      allowed.append(route.method == "GET" ? ", HEAD" : "");
    } else if (best == nullptr || literal_count(route) > literal_count(*best)) {
      best = &route;
      request.path_parameters = std::move(*parameters);
    }
  }
  if (best == nullptr && allowed.empty()) {
    throw Problem(404, "there is no such route; /openapi.json lists them").coded("no_route");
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
