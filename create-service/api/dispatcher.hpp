#pragma once

#include <memory>
#include <vector>

#include "create-service/api/authenticator.hpp"
#include "create-service/api/client_address.hpp"
#include "create-service/api/cors.hpp"
#include "create-service/api/http/http_server.hpp"
#include "create-service/api/router.hpp"
#include "create-service/api/worker_pool.hpp"

namespace edgelink {

// Starts an Exchange for each request, and holds what they share.
class Dispatcher final : public HttpHandler {
 public:
  Dispatcher(const Settings& settings, std::vector<Route> routes, std::vector<Dialect> dialects,
             Authenticator& authenticator, std::string_view reputation_service);

  void handle(Request request, std::shared_ptr<HttpConnection> connection) override;
  void refuse(const Problem& problem, std::shared_ptr<HttpConnection> connection) override;

 private:
  friend class Exchange;

  const Router router_;
  const std::vector<Dialect> dialects_;
  const TrustedProxies proxies_;
  const Cors cors_;
  Authenticator& authenticator_;
  const Duration longest_wait_;   // for a worker
  const bool screening_is_slow_;  // it asks an outside service
  const bool logs_every_request_;
  WorkerPool workers_;
  WorkerPool takedown_workers_;
};

}  // namespace edgelink
