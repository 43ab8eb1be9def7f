#include "create-service/api/shlink/shlink.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "common/text.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/json_fields.hpp"

namespace edgelink::shlink {
namespace {

// Clients turn their features on by Shlink's version, so this is the one whose API we follow.
constexpr const char* kShlinkVersion = "5.1.0";

bool has_key_in_query(const Request& request) {
  return request.path.ends_with("/short-urls/shorten");
}

std::string_view api_key(const Request& request) {
  const std::string_view in_header = request.header("x-api-key").value_or("");
  return has_key_in_query(request) ? request.query("apiKey").value_or(in_header) : in_header;
}

// A Problem names a field as our API does. This gives Shlink's name for it.
std::string_view element_name(std::string_view name) {
  static const Headers kNames{{"url", "longUrl"},
                              {"alias", "customSlug"},
                              {"starts_at", "validSince"},
                              {"expires_at", "validUntil"},
                              {"length", "shortCodeLength"},
                              {"rules", "redirectRules"},
                              {"root_url", "baseUrlRedirect"},
                              {"not_found_url", "invalidShortUrlRedirect"},
                              {"expired_url", "invalidShortUrlRedirect"}};
  return value_named(kNames, name).value_or(name);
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
    const std::string name = problem.field.substr(0, problem.field.find_first_of("[."));
    const std::string_view element = element_name(name);
    std::string detail = problem.what();
    if (detail.starts_with(problem.field)) detail.replace(0, name.size(), element);
    return problem_response(400, "invalid-data", "Invalid data", detail,
                            {{"invalidElements", Json::array({element})}});
  }
  std::string type = ascii_lower(reason_phrase(status));
  std::ranges::replace(type, ' ', '-');
  return problem_response(status, type, reason_phrase(status), problem.what(), {});
}

Response report_health(const Operations& operations, const Request& /*request*/) {
  bool is_up = true;
  try {
    operations.database.query("SELECT");
  } catch (const Unavailable&) {
    is_up = false;
  }
  const Json body{
      {"status", is_up ? "pass" : "fail"},
      {"version", kShlinkVersion},
      {"links",
       {{"about", "https://shlink.io"}, {"project", "https://github.com/shlinkio/shlink"}}}};
  return {is_up ? 200 : 503, "application/health+json", json_text(body)};
}

// Shlink's "regular 404" is for a path that cannot be a code. Here that is an unknown code too.
Json redirects_json(const Domain& domain) {
  return {{"baseUrlRedirect", json_or_null(domain.root_url)},
          {"regular404Redirect", json_or_null(domain.not_found_url)},
          {"invalidShortUrlRedirect", json_or_null(domain.not_found_url)}};
}

// No domain here inherits the default one's redirects, but Shlink's clients show them on its row.
Response list_domains(const Operations& operations, const Request& request) {
  request.allow_query({});
  Json data = Json::array();
  Json defaults = redirects_json({});
  for (const Domain& domain : domains_of(request.caller, operations.domains)) {
    data.push_back({{"domain", domain.host},
                    {"isDefault", domain.key.empty()},
                    {"redirects", redirects_json(domain)}});
    if (domain.key.empty()) defaults = redirects_json(domain);
  }
  return json_response({{"domains", {{"data", data}, {"defaultRedirects", defaults}}}});
}

Response set_redirects(const Operations& operations, const Request& request) {
  request.allow_query({});
  const Json body = body_of(request);
  const JsonFields fields(
      body, {"domain", "baseUrlRedirect", "regular404Redirect", "invalidShortUrlRedirect"});
  const auto url_in = [&](const char* name, const std::optional<std::string>& if_absent) {
    const auto url = fields.text(name);
    if (url && (url->find("{DOMAIN}") != url->npos || url->find("{ORIGINAL_PATH}") != url->npos)) {
      throw bad_field(name, "has a placeholder, which edgelink does not support");
    }
    return body.contains(name) ? url : if_absent;
  };
  const auto edit = [&](Domain& domain) {
    domain.root_url = url_in("baseUrlRedirect", domain.root_url);
    const auto invalid = url_in("invalidShortUrlRedirect", domain.not_found_url);
    // To Shlink, an expired link is an invalid one. Its clients resend what they have not changed.
    if (invalid != domain.not_found_url) domain.expired_url = invalid;
    domain.not_found_url = invalid ? invalid : url_in("regular404Redirect", std::nullopt);
  };
  return json_response(redirects_json(
      operations.domain_changes.set(fields.required_text("domain"), request.caller, edit)));
}

// An orphan visit is one that found no link. Those are not recorded.
Response sum_visits(const Operations& operations, const Request& request) {
  request.allow_query({});
  const auto sums = sum_clicks(operations.database, visible_links_of(request.caller));
  return json_response({{"visits",
                         {{"nonOrphanVisits", visits_json(sums)},
                          {"orphanVisits", visits_json({})},
                          {"visitsCount", sums.clicks + sums.bots},
                          {"orphanVisitsCount", 0}}}});
}

void refuse_visits(const Request& /*request*/, Reply& /*reply*/) {
  throw Problem(501,
                "edgelink keeps sums of visits, and no single visits to list or delete; see "
                "visitsSummary, or /api/stats for sums by time");
}

void refuse_mercure(const Request& /*request*/, Reply& reply) {
  reply.send(problem_response(501, "mercure-not-configured", "Mercure integration not configured",
                              "edgelink does not support Mercure", {}));
}

}  // namespace

constexpr Dialect kDialect{.path_prefix = "/rest/", .key_of = api_key, .refusal = refusal};

std::vector<Route> routes(const Operations& operations) {
  std::vector<Route> all{
      {"GET", "/rest/health", on_worker(report_health, operations), Access::kPublic},
      {"GET", "/rest/domains", on_worker(list_domains, operations)},
      {"GET", "/rest/visits", on_worker(sum_visits, operations)},
      {"GET", "/rest/mercure-info", refuse_mercure},
      {"PATCH", "/rest/domains/redirects", on_worker(set_redirects, operations)},
      {"DELETE", "/rest/short-urls/{code*}/visits", refuse_visits},
      {"DELETE", "/rest/visits/orphan", refuse_visits},
      {"GET", "/rest/short-urls/{code*}/visits", refuse_visits},
      {"GET", "/rest/tags/{tag*}/visits", refuse_visits},
      {"GET", "/rest/domains/{domain}/visits", refuse_visits},
      {"GET", "/rest/visits/orphan", refuse_visits},
      {"GET", "/rest/visits/non-orphan", refuse_visits}};
  add_routes(all, short_url_routes(operations));
  add_routes(all, listing_routes(operations));
  return all;
}

}  // namespace edgelink::shlink
