#include "create-service/base/feature.hpp"

#include "create-service/api/api_metrics.hpp"
#include "create-service/api/client_address.hpp"
#include "create-service/api/http/http_text.hpp"
#include "create-service/api/openapi.hpp"
#include "create-service/api/serve.hpp"
#include "create-service/base/json.hpp"
#include "create-service/store/schema.hpp"

namespace edgelink {
namespace {

// This and the metrics need no worker, so they answer even while every worker waits on a backend.
void report_health(Service& /*service*/, const Request& /*request*/, const Reply& reply) {
  reply.send(json_response({{"status", "ok"}}));
}

void report_metrics(Service& /*service*/, const Request& /*request*/, const Reply& reply) {
  Response response{.content_type = "text/plain; version=0.0.4; charset=utf-8"};
  for (const Feature& feature : all_features()) {
    for (const Metric* metric : feature.metrics) {
      metric->write(response.body);
    }
  }
  reply.send(std::move(response));
}

Response report_readiness(Service& service, const Request& /*request*/) {
  Connection connection = service.get<Database>().connection();
  require_current_schema(connection);
  return json_response({{"status", "ok"}});
}

Response describe_api(Service& /*service*/, const Request& /*request*/) {
  static const Response response = json_response(openapi_document());
  return response;
}

void check_api_settings(Service& service) {
  listen_address(service.settings());
  const TrustedProxies proxies(service.settings());
}

std::vector<Setting> api_settings() {
  return {
      {.name = "listen",
       .fallback = "127.0.0.1:8081",
       .help = "Where the API listens. It speaks plain HTTP, so put NGINX in front for TLS."},
      {.name = "base_url",
       .fallback = "http://localhost:8080",
       .help = "What the default domain's short links start with, such as `https://s.example`."},
      {.name = "trusted_proxies",
       .type = SettingType::kTextList,
       .help = "The addresses and networks, such as `10.0.0.0/8`, whose `X-Forwarded-For` is "
               "believed."},
      {.name = "max_connections",
       .type = SettingType::kInteger,
       .fallback = "1024",
       .help = "The most API clients at once. An idle or slow one is closed to make room; if "
               "there is none, the newcomer gets 503.",
       .min = 1,
       .max = 100'000},
      {.name = "workers",
       .type = SettingType::kInteger,
       .fallback = "8",
       .help = "Threads for requests that wait on a backend; those that ask Web Risk have as many "
               "again. "
               "A request that waits longer than `postgres_timeout` for one gets 503.",
       .min = 1,
       .max = 256},
      {.name = "client_timeout",
       .type = SettingType::kDuration,
       .fallback = "5s",
       .help = "How long a client has to send its headers, to send its body, and to take the "
               "answer. Each 64 kB of body adds a second. A slower request gets 408.",
       .min = 100},
      {.name = "drain_timeout",
       .type = SettingType::kDuration,
       .fallback = "10s",
       .help = "How long requests in hand may take after SIGTERM."},
      {.name = "log_requests",
       .type = SettingType::kBoolean,
       .fallback = "false",
       .help = "Log a line for every request, and not only for refusals and failures."},
  };
}

}  // namespace

Feature api_feature() {
  constexpr Access kPublic = Access::kPublic;
  return {
      .settings = api_settings(),
      .commands = {{
          .name = "serve",
          .summary = "Run the API, the console and the background jobs.",
          .details = "Any number of instances may share a database. It starts while PostgreSQL is "
                     "down, but not if a migration is pending. On SIGTERM or SIGINT it stops "
                     "listening, answers the requests in hand, and exits.",
          .run = run_serve,
      }},
      .metrics = {&api_requests, &api_latency, &api_connections},
      .routes =
          {
              {.method = "GET",
               .path = "/healthz",
               .access = kPublic,
               .async_handler = report_health},
              {.method = "GET", .path = "/readyz", .access = kPublic, .handler = report_readiness},
              {.method = "GET",
               .path = "/metrics",
               .access = kPublic,
               .async_handler = report_metrics},
              {.method = "GET",
               .path = "/openapi.json",
               .access = kPublic,
               .handler = describe_api},
          },
      .check_settings = check_api_settings,
  };
}

}  // namespace edgelink
