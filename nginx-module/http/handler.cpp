#include "nginx-module/http/handler.hpp"

#include <optional>
#include <string>

#include "common/text.hpp"
#include "nginx-module/http/pages.hpp"
#include "nginx-module/http/reply.hpp"
#include "nginx-module/http/response.hpp"
#include "nginx-module/http/worker.hpp"

namespace edgelink {
namespace {

constexpr std::int64_t kDomainCheckEveryMs = 2;

ngx_int_t answer_path(ngx_http_request_t* r, const LocationConfig& location) noexcept;
ngx_int_t answer_code(const LinkRequest& request) noexcept;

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

// Replies, unless the code is unknown and may be a pasted form of a shorter one.
ngx_int_t conclude(const LinkRequest& request, const Outcome& outcome) noexcept {
  if (outcome.kind != Outcome::Kind::kNotFound || request.is_second_try)
    return reply(request, outcome);
  const auto shorter = shorter_code(request.key.key.code);
  if (!shorter || (shorter->preview && !*request.location.preview)) return reply(request, outcome);
  return answer_code({request.r, request.location,
                      Worker::current().zone.hashed({request.key.key.domain, shorter->code}),
                      request.preview || shorter->preview, true});
}

// An object that NGINX destroys with the request, however that ends.
template <typename T, typename... Args>
T& make_with_request(ngx_http_request_t* r, const Args&... args) {
  ngx_http_cleanup_t* cleanup = ngx_http_cleanup_add(r, sizeof(T));
  if (cleanup == nullptr) throw std::bad_alloc();
  T* object = new (cleanup->data) T(args...);
  cleanup->handler = [](void* data) { static_cast<T*>(data)->~T(); };
  return *object;
}

ngx_int_t suspend(ngx_http_request_t* r, Timer& timer, std::int64_t delay_ms) noexcept {
  timer.delay_exit(true);
  timer.set(delay_ms);
  if (r->discard_body == 0) r->read_event_handler = ngx_http_test_reading;
  r->main->count++;
  return NGX_DONE;
}

// This may free the request, and with it whatever make_with_request() made.
template <typename Handler>
void resume(ngx_http_request_t* r, Handler handler) noexcept {
  ngx_connection_t* connection = r->connection;
  ngx_http_set_log_request(connection->log, r);
  ngx_http_finalize_request(r, handler());
  ngx_http_run_posted_requests(connection);
}

// A request that waits for a lookup.
class ParkedRequest final : public Waiter {
 public:
  ParkedRequest(const LinkRequest& request, const std::optional<NotFoundBudget>& budget)
      : request_(request), budget_(budget) {}

  // A scanner that hangs up before the answer has caused the lookup all the same.
  ~ParkedRequest() {
    const ngx_http_request_t* r = request_.r;
    const bool is_unanswered = r->header_sent == 0 || r->headers_out.status == NGX_HTTP_NOT_FOUND;
    if (deadline_.is_set() || (is_left_to_fallback_ && is_unanswered)) charge_budget();
  }

  ngx_int_t wait() noexcept { return suspend(request_.r, deadline_, *request_.location.timeout); }

  void finish(const Outcome& outcome) noexcept override {
    leave();
    deadline_.cancel();
    if (outcome.kind == Outcome::Kind::kNotFound) {
      // The application behind `error_page 404 = @old` may know the code. Then it was no guess.
      const ngx_http_err_page_t* page = error_page_for(request_.r, NGX_HTTP_NOT_FOUND);
      is_left_to_fallback_ = page != nullptr && page->overwrite == 0;
      if (!is_left_to_fallback_) charge_budget();
    }
    CachedLink buffer;
    const bool failed = outcome.kind == Outcome::Kind::kUnavailable;
    resume(request_.r,
           [&] { return conclude(request_, failed ? fallback_for(request_, buffer) : outcome); });
  }

 private:
  void charge_budget() const noexcept {
    if (budget_) budget_->charge(Worker::current().loop.clock.steady_ms());
  }

  const LinkRequest request_;
  const std::optional<NotFoundBudget> budget_;
  bool is_left_to_fallback_ = false;
  Timer deadline_{[this] { finish({}); }};
};

// A request that came before a new edge had the list of domains. To guess its domain could send the
// visitor to another domain's link, so it waits.
class EarlyRequest {
 public:
  explicit EarlyRequest(const LinkRequest& request)
      : request_(request),
        give_up_at_ms_(Worker::current().loop.clock.steady_ms() + *request.location.timeout) {}

  ngx_int_t wait() noexcept { return suspend(request_.r, timer_, kDomainCheckEveryMs); }

 private:
  void check() {
    Worker& worker = Worker::current();
    timer_.set(kDomainCheckEveryMs);
    const bool has_list = worker.domains.table.refresh();
    if (!has_list && worker.loop.clock.steady_ms() < give_up_at_ms_ &&
        worker.domains.is_list_coming())
      return;
    timer_.cancel();
    resume(request_.r, [&] {
      return has_list ? answer_path(request_.r, request_.location) : reply(request_, {});
    });
  }

  const LinkRequest request_;
  const std::int64_t give_up_at_ms_;
  Timer timer_{[this] { check(); }};
};

ngx_int_t look_up(const LinkRequest& request, CachedLink& buffer) {
  Worker& worker = Worker::current();
  const std::optional<NotFoundBudget> budget = budget_of(request.r);
  const std::int64_t wait_ms = budget ? budget->wait_ms(worker.loop.clock.steady_ms()) : 0;
  if (wait_ms == 0) {
    auto& parked = make_with_request<ParkedRequest>(request.r, request, budget);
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

ngx_int_t answer_code(const LinkRequest& request) noexcept {
  CachedLink buffer;
  const LookupPolicy policy = request.location.lookup_policy();
  if (const auto hit = Worker::current().lookups.cached(request.key, policy, buffer)) {
    return conclude(request, *hit);
  }
  ngx_int_t status = NGX_HTTP_INTERNAL_SERVER_ERROR;
  guarded(request.r->connection->log, [&] { status = look_up(request, buffer); });
  return status;
}

LinkKey key_of(ngx_http_request_t* r, const LocationConfig& location, std::string_view code) {
  const DomainTable& domains = Worker::current().domains.table;
  const std::optional<std::string>& name = *location.domain;
  // NGINX has put the host in lower case, and removed its port and any final dot.
  const DomainTable::Domain* listed = domains.of_host(view(r->headers_in.server));
  const DomainTable::Domain domain =
      name || listed == nullptr ? domains.named(name ? *name : std::string_view{}) : *listed;
  return {copy_to_pool(r->pool, domain.key),
          domain.ignores_case ? copy_to_pool(r->pool, ascii_lower(code)) : code};
}

ngx_int_t answer_path(ngx_http_request_t* r, const LocationConfig& location) noexcept {
  LinkRequest request{r, location};
  const std::optional<RequestedCode> requested = requested_code(r, location);
  if (!requested) return reply(request, {Outcome::Kind::kNotFound});

  Worker& worker = Worker::current();
  ngx_int_t status = NGX_HTTP_INTERNAL_SERVER_ERROR;
  guarded(r->connection->log, [&] {
    if (!worker.domains.table.refresh()) {
      status = make_with_request<EarlyRequest>(r, request).wait();
      return;
    }
    request.key = worker.zone.hashed(key_of(r, location, requested->code));
    request.preview = requested->preview;
    status = answer_code(request);
  });
  return status;
}

}  // namespace

ngx_int_t handle_link_request(ngx_http_request_t* r) noexcept {
  if (const ngx_int_t status = ngx_http_discard_request_body(r); status != NGX_OK) return status;
  const LocationConfig& location = location_config(r);
  if ((r->method & (NGX_HTTP_GET | NGX_HTTP_HEAD)) == 0) return reply_wrong_method({r, location});
  return answer_path(r, location);
}

// An edge serves what it holds through an outage, so the answer asks no backend and stays true.
ngx_int_t handle_readiness_request(ngx_http_request_t* r) noexcept {
  ngx_int_t status = NGX_HTTP_INTERNAL_SERVER_ERROR;
  guarded(r->connection->log, [&] {
    const bool is_ready = Worker::current().zone.log().has_been_ready;
    add_header(r, "Cache-Control", "private, no-store");
    status = send_body(r, is_ready ? NGX_HTTP_OK : NGX_HTTP_SERVICE_UNAVAILABLE, "text/plain",
                       is_ready ? "ready\n" : "the zone has not loaded the change log yet\n");
  });
  return status;
}

}  // namespace edgelink
