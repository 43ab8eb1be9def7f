#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "common/text.hpp"
#include "create-service/api/http/http_text.hpp"
#include "create-service/api/shlink/documents.hpp"
#include "create-service/api/shlink/shlink.hpp"
#include "create-service/base/json.hpp"

namespace edgelink::shlink {
namespace {

bool has_key_in_query(const Request& request) {
  return request.path.ends_with("/short-urls/shorten");
}

std::string_view api_key(const Request& request) {
  const std::string_view in_header = request.header("x-api-key").value_or("");
  return has_key_in_query(request) ? request.query("apiKey").value_or(in_header) : in_header;
}

// The operations name a field as our API does.
std::string element_name(const std::string& field) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kNames{
      {{"url", "longUrl"},
       {"alias", "customSlug"},
       {"starts_at", "validSince"},
       {"expires_at", "validUntil"},
       {"length", "shortCodeLength"},
       {"rules", "redirectRules"}}};
  const std::string name = field.substr(0, field.find_first_of("[."));
  const auto* const found =
      std::ranges::find_if(kNames, [&](auto& each) { return each.first == name; });
  return found == kNames.end() ? name : std::string(found->second);
}

Response unauthorised(const Request& request) {
  if (!api_key(request).empty()) {
    return problem_response(401, "invalid-api-key", "Invalid API key",
                            "the API key is unknown, has expired or has been revoked", {});
  }
  const bool in_query = has_key_in_query(request);
  return problem_response(
      401, "missing-authentication", "Invalid authorization",
      in_query ? "send an API key as the parameter apiKey" : "send an API key as X-Api-Key",
      in_query ? Json{{"param", "apiKey"}} : Json{{"expectedHeaders", Json::array({"X-Api-Key"})}});
}

Response short_url_refusal(const Request& request, const Problem& problem) {
  Json more{{"shortCode", request.parameter("code")}};
  if (const auto domain = given(request, "domain")) more["domain"] = *domain;
  return problem_response(404, "short-url-not-found", "Short URL not found", problem.what(), more);
}

Response slug_refusal(const Request& request) {
  const Json body = body_of(request);
  Json more{{"customSlug", body.value("customSlug", Json())}};
  if (const Json domain = body.value("domain", Json()); !domain.is_null()) more["domain"] = domain;
  return problem_response(400, "non-unique-slug", "Invalid custom slug",
                          "customSlug is already taken", more);
}

Response refusal(const Request& request, const Problem& problem) {
  const int status = problem.status;
  if (status == 401) return unauthorised(request);
  if (status == 404 && !request.path_parameters.empty()) return short_url_refusal(request, problem);
  if (status == 409 && problem.field == "alias") return slug_refusal(request);
  if (status == 403 && request.path.ends_with("/tags") && request.method != "GET") {
    return problem_response(403, "forbidden-tag-operation", "Forbidden tag operation",
                            problem.what(), {});
  }
  if (status == 400 && problem.field == "body") {
    return problem_response(400, "malformed-request-body", "Malformed request body", problem.what(),
                            {});
  }
  if (status == 400 && !problem.field.empty()) {
    const std::string element = element_name(problem.field);
    std::string detail = problem.what();
    const std::size_t name_size = std::min(problem.field.size(), problem.field.find_first_of("[."));
    if (detail.starts_with(problem.field)) detail.replace(0, name_size, element);
    return problem_response(400, "invalid-data", "Invalid data", detail,
                            {{"invalidElements", Json::array({element})}});
  }
  std::string type = ascii_lower(reason_phrase(status));
  std::ranges::replace(type, ' ', '-');
  return problem_response(status, type, reason_phrase(status), problem.what(), {});
}

}  // namespace

constexpr Dialect kDialect{.path_prefix = "/rest/", .key_of = api_key, .refusal = refusal};

}  // namespace edgelink::shlink
