#include "nginx-module/http/handler.hpp"

#include "nginx-module/http/reply.hpp"
#include "nginx-module/http/worker.hpp"

namespace edgelink {
namespace {

// The budget belongs to the client's address, as realip left it. A client on a Unix socket has no
// address, and so no budget.
std::optional<NotFoundBudget> budget_of(const ngx_http_request_t* r) {
  const Worker& worker = Worker::current();
  if (!worker.config.not_found_budget) return std::nullopt;
  const auto budget_for = [&](const auto& address) {
    return NotFoundBudget(worker.zone, *worker.config.not_found_budget,
                          {reinterpret_cast<const char*>(&address), sizeof address});
  };
  const sockaddr* client = r->connection->sockaddr;
  if (client->sa_family == AF_INET) {
    return budget_for(reinterpret_cast<const sockaddr_in*>(client)->sin_addr);
  }
  if (client->sa_family == AF_INET6) {
    return budget_for(reinterpret_cast<const sockaddr_in6*>(client)->sin6_addr);
  }
  return std::nullopt;
}

Outcome fallback_for(const LinkRequest& request, CachedLink& buffer) {
  return Worker::current().lookups.fallback(request.key, request.location.lookup_policy(), buffer);
}

// A request that waits for a lookup. NGINX destroys it with the request, however that ends.
class ParkedRequest final : public Waiter {
 public:
  static ParkedRequest& make(const LinkRequest& request,
                             const std::optional<NotFoundBudget>& budget) {
    ngx_http_cleanup_t* cleanup = ngx_http_cleanup_add(request.r, sizeof(ParkedRequest));
    if (cleanup == nullptr) throw std::bad_alloc();
    auto* parked = new (cleanup->data) ParkedRequest(request, budget);
    cleanup->handler = [](void* data) { static_cast<ParkedRequest*>(data)->~ParkedRequest(); };
    return *parked;
  }

  ngx_int_t wait() noexcept {
    ngx_http_request_t* r = request_.r;
    deadline_.delay_exit(true);
    deadline_.set(*request_.location.timeout);
    if (r->discard_body == 0) r->read_event_handler = ngx_http_test_reading;
    r->main->count++;
    return NGX_DONE;
  }

  void finish(const Outcome& outcome) noexcept override {
    leave();
    deadline_.cancel();
    ngx_http_request_t* r = request_.r;
    ngx_connection_t* connection = r->connection;
    ngx_http_set_log_request(connection->log, r);
    if (outcome.kind == Outcome::Kind::kNotFound) charge_budget();
    CachedLink buffer;
    const bool failed = outcome.kind == Outcome::Kind::kUnavailable;
    // Finalizing may free the request, and this object with it.
    ngx_http_finalize_request(r,
                              reply(request_, failed ? fallback_for(request_, buffer) : outcome));
    ngx_http_run_posted_requests(connection);
  }

 private:
  ParkedRequest(const LinkRequest& request, const std::optional<NotFoundBudget>& budget)
      : request_(request), budget_(budget) {}

  // A scanner that hangs up before the answer has caused the lookup all the same.
  ~ParkedRequest() {
    if (deadline_.is_set()) charge_budget();
  }

  void charge_budget() const noexcept {
    if (budget_) budget_->charge(Worker::current().loop.clock.steady_ms());
  }

  const LinkRequest request_;
  const std::optional<NotFoundBudget> budget_;
  Timer deadline_{[this] { finish({}); }};
};

ngx_int_t look_up(const LinkRequest& request, CachedLink& buffer) {
  Worker& worker = Worker::current();
  const std::optional<NotFoundBudget> budget = budget_of(request.r);
  const std::int64_t wait_ms = budget ? budget->wait_ms(worker.loop.clock.steady_ms()) : 0;
  if (wait_ms == 0) {
    ParkedRequest& parked = ParkedRequest::make(request, budget);
    if (worker.lookups.start(request.key, request.location.lookup_policy(), parked)) {
      return parked.wait();
    }
  }
  const Outcome outcome = fallback_for(request, buffer);
  if (wait_ms > 0 && outcome.kind == Outcome::Kind::kUnavailable) {
    return reply_over_budget(request, wait_ms);
  }
  return reply(request, outcome);
}

}  // namespace

ngx_int_t handle_link_request(ngx_http_request_t* r) noexcept {
  if (const ngx_int_t status = ngx_http_discard_request_body(r); status != NGX_OK) return status;
  LinkRequest request{r, location_config(r)};
  if ((r->method & (NGX_HTTP_GET | NGX_HTTP_HEAD)) == 0) return reply_wrong_method(request);

  const std::optional<RequestedCode> requested = requested_code(r, request.location);
  if (!requested) return reply(request, {Outcome::Kind::kNotFound});

  Worker& worker = Worker::current();
  request.key = worker.zone.hashed({*request.location.domain, requested->code});
  request.preview = requested->preview;
  CachedLink buffer;
  if (const auto hit =
          worker.lookups.cached(request.key, request.location.lookup_policy(), buffer)) {
    return reply(request, *hit);
  }
  ngx_int_t status = NGX_HTTP_INTERNAL_SERVER_ERROR;
  guarded(r->connection->log, [&] { status = look_up(request, buffer); });
  return status;
}

}  // namespace edgelink
