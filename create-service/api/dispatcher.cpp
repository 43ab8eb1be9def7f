#include "create-service/api/dispatcher.hpp"

#include <utility>
#include <vector>

namespace edgelink {

Dispatcher::Dispatcher(const Settings& settings, std::vector<Route> routes,
                       Authenticator& authenticator, std::string_view reputation_service)
    : router_(std::move(routes)),
      proxies_(settings),
      authenticator_(authenticator),
      context_(settings, reputation_service) {}

void Dispatcher::handle(Request request, std::shared_ptr<HttpConnection> connection) {
  request.client_address =
      proxies_.client_address(connection->peer(), request.header("x-forwarded-for").value_or(""));
  const auto exchange = std::make_shared<Exchange>(context_, std::move(request), connection);
  exchange->attempt([&] {
    exchange->route = &router_.match(exchange->request);
    if (exchange->route->access == Access::kPublic || authenticator_.recognise(exchange->request)) {
      read_body(exchange, *connection);
      return;
    }
    Reply(exchange).on_worker([this, exchange, connection] {
      authenticator_.look_up(exchange->request);
      read_body(exchange, *connection);
    });
  });
}

void Dispatcher::refuse(const Problem& problem, std::shared_ptr<HttpConnection> connection) {
  Exchange(context_, {.client_address = connection->peer()}, connection)
      .fail(std::make_exception_ptr(problem));
}

void Dispatcher::read_body(const std::shared_ptr<Exchange>& exchange, HttpConnection& connection) {
  if (exchange->route->access == Access::kAdmin && !exchange->request.caller.admin) {
    throw Problem(403, "this needs an admin key");
  }
  connection.read_body(exchange->route->max_body_bytes,
                       [exchange](std::string body, const Problem* problem) {
                         exchange->attempt([&] {
                           if (problem != nullptr) throw Problem(*problem);
                           exchange->request.body = std::move(body);
                           run_handler(exchange);
                         });
                       });
}

void Dispatcher::run_handler(const std::shared_ptr<Exchange>& exchange) {
  const Reply reply(exchange);
  if (exchange->route->async_handler) {
    exchange->route->async_handler(exchange->request, reply);
    return;
  }
  reply.on_worker([exchange] { exchange->send(exchange->route->handler(exchange->request)); });
}

}  // namespace edgelink
