#include "create-service/api/shlink/shlink.hpp"

#include <string>

#include "create-service/api/shlink/documents.hpp"
#include "create-service/base/json.hpp"

namespace edgelink::shlink {
namespace {

// Clients turn their features on by Shlink's version, so this is the one whose API we follow.
constexpr const char* kShlinkVersion = "5.1.0";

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

Response list_domains(const Operations& operations, const Request& request) {
  request.allow_query({});
  const Json none{{"baseUrlRedirect", nullptr},
                  {"regular404Redirect", nullptr},
                  {"invalidShortUrlRedirect", nullptr}};
  Json data = Json::array();
  for (const Domain& domain : domains_of(request.caller, operations.domains)) {
    data.push_back(
        {{"domain", domain.host}, {"isDefault", domain.key.empty()}, {"redirects", none}});
  }
  return json_response({{"domains", {{"data", data}, {"defaultRedirects", none}}}});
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

Route unsupported(std::string_view method, std::string_view path, std::string_view detail) {
  return {.method = method, .path = path, .async_handler = [detail](const Request&, const Reply&) {
            throw Problem(501, std::string(detail));
          }};
}

void refuse_mercure(const Request& /*request*/, const Reply& reply) {
  reply.send(problem_response(501, "mercure-not-configured", "Mercure integration not configured",
                              "edgelink does not support Mercure", {}));
}

}  // namespace

std::vector<Route> routes(const Operations& operations) {
  constexpr std::string_view kNoVisits =
      "edgelink keeps sums of visits, and no single visits to list or delete; see visitsSummary, "
      "or /api/stats for sums by time";
  std::vector<Route> all{
      {.method = "GET",
       .path = "/rest/health",
       .access = Access::kPublic,
       .handler = handler_of(report_health, operations)},
      {.method = "GET", .path = "/rest/domains", .handler = handler_of(list_domains, operations)},
      {.method = "GET", .path = "/rest/visits", .handler = handler_of(sum_visits, operations)},
      {.method = "GET", .path = "/rest/mercure-info", .async_handler = refuse_mercure},
      unsupported("PATCH", "/rest/domains/redirects",
                  "edgelink does not support a domain's redirects for what is not found; set "
                  "error_page in NGINX"),
      unsupported("DELETE", "/rest/short-urls/{code*}/visits", kNoVisits),
      unsupported("DELETE", "/rest/visits/orphan", kNoVisits)};
  for (const std::string_view path :
       {"/rest/short-urls/{code*}/visits", "/rest/tags/{tag*}/visits",
        "/rest/domains/{domain}/visits", "/rest/visits/orphan", "/rest/visits/non-orphan"}) {
    all.push_back(unsupported("GET", path, kNoVisits));
  }
  add_routes(all, short_url_routes(operations));
  add_routes(all, listing_routes(operations));
  return all;
}

}  // namespace edgelink::shlink
