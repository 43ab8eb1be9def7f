#pragma once

#include <memory>
#include <vector>

#include "create-service/api/authenticator.hpp"
#include "create-service/api/client_address.hpp"
#include "create-service/api/cors.hpp"
#include "create-service/api/http/http_server.hpp"
#include "create-service/api/router.hpp"
#include "create-service/api/worker_pool.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// Handles each request that the server has read. The members from `proxies` on set themselves up.
struct Dispatcher {
  static constexpr std::size_t kTakedownThreads = 4;

  const Settings& settings;
  const std::vector<Route> routes;
  const std::vector<Dialect> dialects;
  Authenticator& authenticator;
  const bool screening_is_slow;  // it asks an outside service

  const TrustedProxies proxies{settings};
  const Cors cors{settings};
  const Duration longest_wait = settings.duration("postgres_timeout");  // for a worker
  const bool logs_every_request = settings.boolean("log_requests");
  WorkerPool workers{static_cast<std::size_t>(settings.integer("workers"))};
  WorkerPool takedown_workers{kTakedownThreads, Database::exempt_this_thread};

  // An HttpHandler.
  void operator()(Request request, std::shared_ptr<HttpConnection> connection,
                  const Problem* refusal);
};

}  // namespace edgelink
