#include "create-service/api/routes/purge_routes.hpp"

#include "create-service/base/json.hpp"
#include "create-service/base/service.hpp"
#include "create-service/links/domains.hpp"
#include "create-service/links/link_store.hpp"
#include "create-service/purge/backlog.hpp"
#include "create-service/purge/edges.hpp"
#include "create-service/purge/takedown.hpp"
#include "create-service/store/redis_command.hpp"

namespace edgelink {
namespace {

Response get_takedown(Service& service, const Request& request) {
  request.allow_query({"domain"});
  const Takedown takedown = inspect_takedown(service, requested_link(service, request));
  return json_response(takedown_json(takedown, service.get<Domains>(), request.caller.admin));
}

Response get_edges(Service& service, const Request& request) try {
  request.allow_query({});
  Json edges = Json::array();
  for (const EdgeStatus& edge : current_edges(service)) {
    edges.push_back(edge_json(edge));
  }
  return json_response({{"edges", edges}});
} catch (const RedisError& error) {
  throw Unavailable(error.what());
}

Response delete_edge(Service& service, const Request& request) try {
  request.allow_query({});
  if (!forget_edge(service, request.parameter("name"))) throw Problem(404, "no edge has that name");
  return {.status = 204};
} catch (const RedisError& error) {
  throw Unavailable(error.what());
}

Response get_purges(Service& service, const Request& request) {
  request.allow_query({});
  Json cdns = Json::array();
  for (const PurgeBacklog& backlog : purge_backlogs(service)) {
    cdns.push_back(backlog_json(backlog));
  }
  return json_response({{"cdns", cdns}});
}

}  // namespace

std::vector<Route> purge_routes() {
  constexpr Access kAdmin = Access::kAdmin;
  return {
      {.method = "GET", .path = "/api/links/{code}/takedown", .handler = get_takedown},
      {.method = "GET", .path = "/api/edges", .access = kAdmin, .handler = get_edges},
      {.method = "DELETE", .path = "/api/edges/{name}", .access = kAdmin, .handler = delete_edge},
      {.method = "GET", .path = "/api/purges", .access = kAdmin, .handler = get_purges}};
}

}  // namespace edgelink
