#include "create-service/api/routes/routes.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/json_fields.hpp"

namespace edgelink {
namespace {

Response answer_domains(const Domains& domains, const Request& request) {
  request.allow_query({});
  const Caller& caller = request.caller;
  Json list = Json::array();
  for (Domain& domain : domains_of(caller, domains)) {
    if (!caller.admin && domain.owners) {
      if (!domain.is_open_to(caller.owner)) continue;
      domain.owners = std::vector{caller.owner};  // the others' names are not its business
    }
    list.push_back(domain_json(domain));
  }
  return json_response({{"domains", list}});
}

// A field that is absent stays as it is, and null clears it.
void read_domain(const Json& body, Domain& domain) {
  const JsonFields fields(
      body, {"base_url", "ignore_case", "owners", "root_url", "not_found_url", "expired_url"});
  domain.base_url = fields.text("base_url").value_or(domain.base_url);
  domain.ignore_case = fields.boolean("ignore_case").value_or(domain.ignore_case);
  if (fields.has("owners")) domain.owners = fields.text_list("owners");
  for (const auto& [name, url] : kDomainFallbacks) {
    if (fields.has(name)) domain.*url = fields.text(name);
  }
}

Response answer_new_domain(const DomainChanges& changes, const Request& request) {
  request.allow_query({});
  const Json body = parse_json(request.body);
  if (body.contains("alias_of")) {
    const JsonFields fields(body, {"base_url", "alias_of"});
    return json_response(
        domain_json(changes.add_aliases(fields.required_text("alias_of"),
                                        {fields.required_text("base_url")}, request.caller)),
        201);
  }
  Domain asked;
  read_domain(body, asked);
  if (asked.base_url.empty()) throw bad_field("base_url", "is required");
  const auto added =
      changes.add({asked.base_url}, request.caller, std::bind_front(read_domain, std::cref(body)));
  return json_response(domain_json(added.front()), 201);
}

Response answer_domain_change(const DomainChanges& changes, const Request& request) {
  request.allow_query({});
  return json_response(
      domain_json(changes.set(request.parameter("host"), request.caller,
                              std::bind_front(read_domain, parse_json(request.body)))));
}

Response answer_domain_removal(const DomainChanges& changes, const Request& request) {
  request.allow_query({});
  changes.remove(request.parameter("host"), request.caller);
  return {.status = 204};
}

}  // namespace

std::vector<Route> domain_routes(const DomainChanges& changes) {
  return {
      {"GET", "/api/domains", on_worker(answer_domains, changes.domains), Access::kAnyKey},
      {"POST", "/api/domains", on_worker(answer_new_domain, changes), Access::kAdmin},
      {"PATCH", "/api/domains/{host}", on_worker(answer_domain_change, changes), Access::kAdmin},
      {"DELETE", "/api/domains/{host}", on_worker(answer_domain_removal, changes), Access::kAdmin}};
}

}  // namespace edgelink
