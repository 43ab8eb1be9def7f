#pragma once

#include <memory>

#include "create-service/api/authenticator.hpp"
#include "create-service/api/client_address.hpp"
#include "create-service/api/exchange.hpp"
#include "create-service/api/http/http_server.hpp"
#include "create-service/api/router.hpp"

namespace edgelink {

// Takes a request through its steps: route, key, body, handler. The key comes before the body, so
// that strangers cannot make the service hold large ones.
class Dispatcher final : public HttpHandler {
 public:
  Dispatcher(const Settings& settings, std::vector<Route> routes, Authenticator& authenticator,
             std::string_view reputation_service);

  void handle(Request request, std::shared_ptr<HttpConnection> connection) override;
  void refuse(const Problem& problem, std::shared_ptr<HttpConnection> connection) override;

 private:
  static void read_body(const std::shared_ptr<Exchange>& exchange, HttpConnection& connection);
  static void run_handler(const std::shared_ptr<Exchange>& exchange);

  const Router router_;
  const TrustedProxies proxies_;
  Authenticator& authenticator_;
  Exchange::Context context_;
};

}  // namespace edgelink
