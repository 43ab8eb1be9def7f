#include "create-service/api/dispatcher.hpp"

#include "common/text.hpp"
#include "create-service/api/form.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kMaxOrdinaryBodyBytes = 1 << 20;
constexpr std::size_t kMaxOrdinaryPageItems = 100;

Lane lane_for(const Route& route, const Request& request) {
  const auto page_size = request.query(route.page_size);
  const bool is_long_page =
      page_size && parse_number<std::size_t>(*page_size).value_or(SIZE_MAX) > kMaxOrdinaryPageItems;
  return is_long_page || request.body.size() > kMaxOrdinaryBodyBytes ? Lane::kBulk : route.lane;
}

}  // namespace

Dispatcher::Dispatcher(const Settings& settings, std::vector<Route> routes,
                       std::vector<Dialect> dialects, Authenticator& authenticator,
                       std::string_view reputation_service)
    : router_(std::move(routes)),
      dialects_(std::move(dialects)),
      proxies_(settings),
      authenticator_(authenticator),
      context_(settings, !reputation_service.empty()) {}

void Dispatcher::handle(Request request, std::shared_ptr<HttpConnection> connection) {
  request.client_address =
      proxies_.client_address(connection->peer(), request.header("x-forwarded-for").value_or(""));
  const auto exchange =
      std::make_shared<Exchange>(context_, std::move(request), std::move(connection));
  for (const Dialect& dialect : dialects_) {
    if (exchange->request.path.starts_with(dialect.path_prefix)) exchange->dialect = &dialect;
  }
  exchange->attempt([&] {
    split_off_query(exchange->request);
    if (auto answer = context_.cors.preflight(exchange->request)) {
      return exchange->send(std::move(*answer));
    }
    exchange->route = &router_.match(exchange->request);
    if (exchange->route->lane == Lane::kTakedown) exchange->lane = Lane::kTakedown;
    if (exchange->route->access == Access::kPublic) return admit(exchange);
    if (!exchange->dialect->takes_forms) return authenticate(exchange);
    exchange->charge_client();
    exchange->read_body([this, exchange] {
      // As in PHP, a field in the body wins over one in the query.
      const Headers form = form_fields(exchange->request);
      Headers& parameters = exchange->request.query_parameters;
      parameters.insert(parameters.begin(), form.begin(), form.end());
      authenticate(exchange);
    });
  });
}

void Dispatcher::refuse(const Problem& problem, std::shared_ptr<HttpConnection> connection) {
  Exchange(context_, {.client_address = connection->peer()}, connection)
      .fail(std::make_exception_ptr(problem));
}

void Dispatcher::authenticate(const std::shared_ptr<Exchange>& exchange) {
  const std::string_view key = exchange->dialect->key_of(exchange->request);
  if (authenticator_.recognise(key, exchange->request)) return admit(exchange);
  exchange->charge_client();
  Reply(exchange).on_worker([this, exchange, key] {
    authenticator_.look_up(key, exchange->request);
    admit(exchange);
  });
}

void Dispatcher::admit(const std::shared_ptr<Exchange>& exchange) {
  exchange->request.caller.address = exchange->request.client_address;
  if (exchange->route->access == Access::kAdmin && !exchange->request.caller.admin) {
    throw Problem(403, "this needs an admin key").coded("needs_admin");
  }
  if (exchange->route->access >= Access::kKey)
    exchange->request.caller.require(scope_of(*exchange->route));
  exchange->charge_client();
  if (exchange->dialect->takes_forms) return run_handler(exchange);
  exchange->read_body([exchange] { run_handler(exchange); });
}

void Dispatcher::run_handler(const std::shared_ptr<Exchange>& exchange) {
  exchange->lane = lane_for(*exchange->route, exchange->request);
  const Reply reply(exchange);
  if (exchange->route->async_handler) {
    exchange->route->async_handler(exchange->request, reply);
    return;
  }
  reply.on_worker([exchange] { exchange->send(exchange->route->handler(exchange->request)); });
}

}  // namespace edgelink
