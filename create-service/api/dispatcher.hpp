#pragma once

#include <memory>

#include "create-service/api/authenticator.hpp"
#include "create-service/api/client_address.hpp"
#include "create-service/api/exchange.hpp"
#include "create-service/api/http/http_server.hpp"
#include "create-service/api/router.hpp"

namespace edgelink {

// Takes a request through its steps: route, key, body, handler. The key comes before the body, so
// that strangers cannot make the service hold large ones. Only a form, which is small and may hold
// the key, is read first.
class Dispatcher final : public HttpHandler {
 public:
  Dispatcher(const Settings& settings, std::vector<Route> routes, std::vector<Dialect> dialects,
             Authenticator& authenticator, std::string_view reputation_service);

  void handle(Request request, std::shared_ptr<HttpConnection> connection) override;
  void refuse(const Problem& problem, std::shared_ptr<HttpConnection> connection) override;

 private:
  void authenticate(const std::shared_ptr<Exchange>& exchange);
  static void admit(const std::shared_ptr<Exchange>& exchange);
  static void run_handler(const std::shared_ptr<Exchange>& exchange);

  const Router router_;
  const std::vector<Dialect> dialects_;
  const TrustedProxies proxies_;
  Authenticator& authenticator_;
  Exchange::Context context_;
};

}  // namespace edgelink
