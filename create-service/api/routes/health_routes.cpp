#include "create-service/api/routes/routes.hpp"
#include "create-service/base/embedded.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/metrics.hpp"
#include "create-service/postgres/schema.hpp"

namespace edgelink {
namespace {

// This and the metrics need no worker, so they answer even while every worker waits on a backend.
void report_health(const Request& /*request*/, Reply& reply) {
  reply.send(json_response({{"status", "ok"}}));
}

void report_metrics(const Request& /*request*/, Reply& reply) {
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

// allOf cannot add members to a schema that forbids unknown ones. So our files write
// "extends": "Other", and this replaces it with a copy of that schema.
Json extended(const Json& schemas, Json schema) {
  if (!schema.contains("extends")) return schema;
  Json whole = extended(schemas, schemas.at(schema["extends"].get<std::string>()));
  whole["properties"].update(schema["properties"]);
  schema["properties"] = whole["properties"];
  schema.erase("extends");
  whole.update(schema);
  return whole;
}

// Our files write a JSON body or answer as a bare "$ref" to its schema. This spells it out.
void wrap_schema(Json& message) {
  if (!message.value("$ref", "").starts_with("#/components/schemas/")) return;
  const Json schema{{"$ref", message["$ref"]}};
  message.erase("$ref");
  message["content"]["application/json"]["schema"] = schema;
}

// Every embedded *openapi.json as one document, with those two shorthands expanded. It also adds
// that any operation may answer with a problem, and /links as a copy of /api/links.
Json openapi_document() {
  Json document = Json::object();
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.name.ends_with("openapi.json")) document.update(Json::parse(file.contents), true);
  }
  document["info"]["version"] = program_version();
  for (Json& schema : document["components"]["schemas"]) {
    schema = extended(document["components"]["schemas"], schema);
  }
  for (Json& path : document["paths"]) {
    for (Json& operation : path) {
      if (operation.contains("requestBody")) wrap_schema(operation["requestBody"]);
      std::ranges::for_each(operation["responses"], wrap_schema);
      operation["responses"]["default"]["$ref"] = "#/components/responses/Problem";
    }
  }

  const Json paths = document["paths"];
  for (auto path = paths.begin(); path != paths.end(); ++path) {
    if (!path.key().starts_with("/api/links")) continue;
    Json copy = *path;
    for (Json& operation : copy) {
      operation.erase("operationId");  // must be unique
    }
    document["paths"][path.key().substr(std::string_view("/api").size())] = copy;
  }
  return document;
}

Response describe_api(const Request& /*request*/) {
  static const Response response = json_response(openapi_document());
  return response;
}

}  // namespace

std::vector<Route> health_routes(Database& database) {
  return {{"GET", "/healthz", report_health, Access::kPublic},
          {"GET", "/readyz", on_worker(report_readiness, database), Access::kPublic},
          {"GET", "/metrics", report_metrics, Access::kPublic},
          {"GET", "/openapi.json", on_worker(describe_api), Access::kPublic}};
}

}  // namespace edgelink
