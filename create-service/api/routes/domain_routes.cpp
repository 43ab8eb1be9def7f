
#include "create-service/api/routes/routes.hpp"
#include "create-service/base/json.hpp"

namespace edgelink {
namespace {

Response answer_domains(const Domains& domains, const Request& request) {
  request.allow_query({});
  Json list = Json::array();
  for (const Domain& domain : domains.all()) {
    list.push_back({{"domain", domain.key},
                    {"host", domain.host},
                    {"base_url", domain.base_url},
                    {"default", domain.key.empty()}});
  }
  return json_response({{"domains", list}});
}

}  // namespace

std::vector<Route> domain_routes(const Domains& domains) {
  return {
      {.method = "GET", .path = "/api/domains", .handler = handler_of(answer_domains, domains)}};
}

}  // namespace edgelink
