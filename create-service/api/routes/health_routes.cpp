#include <utility>
#include <vector>

#include "create-service/api/openapi.hpp"
#include "create-service/api/routes/routes.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/metrics.hpp"
#include "create-service/store/schema.hpp"

namespace edgelink {
namespace {

// This and the metrics need no worker, so they answer even while every worker waits on a backend.
void report_health(const Request& /*request*/, const Reply& reply) {
  reply.send(json_response({{"status", "ok"}}));
}

void report_metrics(const Request& /*request*/, const Reply& reply) {
  Response response{.content_type = "text/plain; version=0.0.4; charset=utf-8"};
  for (const auto& [name, metric] : all_metrics()) {
    metric->write(response.body);
  }
  reply.send(std::move(response));
}

Response report_readiness(Database& database, const Request& /*request*/) {
  Connection connection = database.connection();
  require_current_schema(connection);
  return json_response({{"status", "ok"}});
}

Response describe_api(const Request& /*request*/) {
  static const Response response = json_response(openapi_document());
  return response;
}

}  // namespace

std::vector<Route> health_routes(Database& database) {
  constexpr Access kPublic = Access::kPublic;
  return {
      {.method = "GET", .path = "/healthz", .access = kPublic, .async_handler = report_health},
      {.method = "GET",
       .path = "/readyz",
       .access = kPublic,
       .handler = handler_of(report_readiness, database)},
      {.method = "GET", .path = "/metrics", .access = kPublic, .async_handler = report_metrics},
      {.method = "GET", .path = "/openapi.json", .access = kPublic, .handler = describe_api},
  };
}

}  // namespace edgelink
