#include "create-service/api/routes/routes.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/log.hpp"
#include "create-service/redis/redis.hpp"
#include "create-service/takedown/edges.hpp"

namespace edgelink {
namespace {

[[noreturn]] void throw_redis_unavailable(const RedisError& error) {
  log_warning("backend unavailable", {{"error", error.what()}});
  throw Problem(503, "Redis is unavailable, so the edges' heartbeats cannot be read");
}

Response get_takedown(const Links& links, const Takedowns& takedowns, const Domains& domains,
                      const Request& request) {
  request.allow_query({"domain"});
  const Takedown takedown = takedowns.inspect(requested_link(links, request));
  return json_response(takedown_json(takedown, domains, request.caller.admin));
}

Response get_domains_takedown(const Takedowns& takedowns, const Domains& domains,
                              const Request& request) {
  request.allow_query({});
  return json_response(takedown_json(takedowns.inspect(std::nullopt), domains, true));
}

Response get_edges(Edges& fleet, const Request& request) try {
  request.allow_query({});
  Json edges = Json::array();
  const std::int64_t links = fleet.link_count();
  for (const EdgeStatus& edge : fleet.current()) {
    edges.push_back(edge_json(edge, links));
  }
  return json_response({{"edges", edges}});
} catch (const RedisError& error) {
  throw_redis_unavailable(error);
}

Response delete_edge(Edges& fleet, const Request& request) try {
  request.allow_query({});
  if (!fleet.forget(request.parameter("name"))) throw Problem(404, "no edge has that name");
  return {.status = 204};
} catch (const RedisError& error) {
  throw_redis_unavailable(error);
}

Response get_purges(Database& database, const Request& request) {
  request.allow_query({});
  return json_response({{"cdns", purge_backlogs(database)}});
}

}  // namespace

std::vector<Route> takedown_routes(const Links& links, const Takedowns& takedowns,
                                   const Domains& domains) {
  return {{"GET", "/api/links/{code}/takedown", on_worker(get_takedown, links, takedowns, domains)},
          {"GET", "/api/takedowns/domains", on_worker(get_domains_takedown, takedowns, domains),
           Access::kAdmin},
          {"GET", "/api/edges", on_worker(get_edges, takedowns.edges), Access::kAdmin},
          {"DELETE", "/api/edges/{name}", on_worker(delete_edge, takedowns.edges), Access::kAdmin},
          {"GET", "/api/purges", on_worker(get_purges, takedowns.database), Access::kAdmin}};
}

}  // namespace edgelink
