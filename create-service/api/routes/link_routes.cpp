#include "create-service/api/routes/link_routes.hpp"

#include <string>

#include "create-service/api/json_fields.hpp"
#include "create-service/api/routes/create_routes.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/service.hpp"
#include "create-service/links/domains.hpp"
#include "create-service/links/link_list.hpp"
#include "create-service/links/link_store.hpp"
#include "create-service/store/postgres.hpp"

namespace edgelink {
namespace {

// The reason may be in the query as well as the body, because some clients send no body on DELETE.
Attribution attribution_of(const Request& request) {
  request.allow_query({"domain", "reason"});
  const auto in_query = request.query("reason");
  Attribution attribution{request.caller.owner, std::string(in_query.value_or(""))};
  if (request.body.empty()) return attribution;
  const Json body = parse_json(request.body);
  if (const auto in_body = JsonFields(body, {"reason"}).text("reason")) {
    if (in_query) throw bad_field("reason", "is in both the query and the body");
    attribution.reason = *in_body;
  }
  return attribution;
}

Response answer_link(Service& service, const Request& request) {
  request.allow_query({"domain"});
  return json_response(link_json(requested_link(service, request), service.get<Domains>()));
}

Response answer_disable(Service& service, const Request& request) {
  const Attribution attribution = attribution_of(request);
  const Link link = requested_link(service, request);
  Connection connection = service.get<Database>().connection();
  disable_links(connection, {link.key()}, attribution);
  return {.status = 204};
}

void answer_restore(Service& service, const Request& request, const Reply& reply) {
  on_screening_worker(service, reply, [&service, &request, reply] {
    const Attribution attribution = attribution_of(request);
    const Link link = restore_link(service, requested_link(service, request), attribution);
    reply.send(json_response(link_json(link, service.get<Domains>())));
  });
}

Response answer_history(Service& service, const Request& request) {
  request.allow_query({"domain"});
  const Link link = requested_link(service, request);
  Connection connection = service.get<Database>().connection();
  return json_response({{"history", link_history_json(connection, link.key())}});
}

Response answer_list(Service& service, const Request& request) {
  request.allow_query({"owner", "state", "host", "domain", "tag", "q", "created_after",
                       "created_before", "limit", "cursor"});
  const LinkQuery query{
      .owner = request.query("owner").value_or(request.caller.owner),
      .state = request.query("state"),
      .host = request.query("host"),
      .domain = request.query("domain"),
      .tag = request.query("tag"),
      .text = request.query("q"),
      .created_after = request.query_time("created_after"),
      .created_before = request.query_time("created_before"),
      .limit = request.query_integer("limit", 1, kMaxPageLinks).value_or(kDefaultPageLinks),
      .cursor = request.query("cursor").value_or("")};
  if (!request.caller.admin &&
      (query.owner != request.caller.owner || query.owner == kEveryOwner)) {
    throw Problem(403, "only an admin may list another owner's links", "owner");
  }
  return json_response(page_json(list_links(service, query), service.get<Domains>()));
}

Response answer_domains(Service& service, const Request& request) {
  request.allow_query({});
  Json list = Json::array();
  for (const Domain& domain : service.get<Domains>().all()) {
    list.push_back({{"domain", domain.key},
                    {"host", domain.host},
                    {"base_url", domain.base_url},
                    {"default", domain.key.empty()}});
  }
  return json_response({{"domains", list}});
}

}  // namespace

std::vector<Route> link_routes() {
  std::vector<Route> routes = create_routes();
  routes.insert(routes.end(),
                {{.method = "GET", .path = "/api/links", .handler = answer_list},
                 {.method = "GET", .path = "/api/links/{code}", .handler = answer_link},
                 {.method = "DELETE", .path = "/api/links/{code}", .handler = answer_disable},
                 {.method = "POST",
                  .path = "/api/links/{code}/restore",
                  .access = Access::kAdmin,
                  .async_handler = answer_restore},
                 {.method = "GET", .path = "/api/links/{code}/history", .handler = answer_history},
                 {.method = "GET", .path = "/api/domains", .handler = answer_domains}});
  return routes;
}

}  // namespace edgelink
