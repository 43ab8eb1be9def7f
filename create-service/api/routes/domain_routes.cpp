#include "create-service/api/operations.hpp"
#include "create-service/api/routes/routes.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/json_fields.hpp"

namespace edgelink {
namespace {

Response answer_domains(const Domains& domains, const Request& request) {
  request.allow_query({});
  Json list = Json::array();
  for (const Domain& domain : domains_of(request.caller, domains)) {
    list.push_back(domain_json(domain));
  }
  return json_response({{"domains", list}});
}

Response answer_new_domain(const DomainChanges& changes, const Request& request) {
  request.caller.require_every_right();
  request.allow_query({});
  const Json body = parse_json(request.body);
  const JsonFields fields(body, {"base_url", "ignore_case"});
  return json_response(domain_json(changes
                                       .add({fields.required_text("base_url")},
                                            fields.boolean("ignore_case").value_or(false))
                                       .front()),
                       201);
}

Response answer_domain_change(const DomainChanges& changes, const Request& request) {
  request.caller.require_every_right();
  request.allow_query({});
  const Json body = parse_json(request.body);
  const JsonFields fields(body, {"base_url", "ignore_case"});
  return json_response(domain_json(changes.set(request.parameter("host"), fields.text("base_url"),
                                               fields.boolean("ignore_case"))));
}

Response answer_domain_removal(const DomainChanges& changes, const Request& request) {
  request.caller.require_every_right();
  request.allow_query({});
  changes.remove(request.parameter("host"));
  return {.status = 204};
}

}  // namespace

std::vector<Route> domain_routes(const DomainChanges& changes) {
  constexpr Access kAdmin = Access::kAdmin;
  return {{.method = "GET",
           .path = "/api/domains",
           .access = Access::kAnyKey,
           .handler = handler_of(answer_domains, changes.domains)},
          {.method = "POST",
           .path = "/api/domains",
           .access = kAdmin,
           .handler = handler_of(answer_new_domain, changes)},
          {.method = "PATCH",
           .path = "/api/domains/{host}",
           .access = kAdmin,
           .handler = handler_of(answer_domain_change, changes)},
          {.method = "DELETE",
           .path = "/api/domains/{host}",
           .access = kAdmin,
           .handler = handler_of(answer_domain_removal, changes)}};
}

}  // namespace edgelink
