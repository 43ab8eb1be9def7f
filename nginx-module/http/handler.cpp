#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>

#include "common/text.hpp"
#include "nginx-module/http/module.hpp"
#include "nginx-module/http/pages.hpp"
#include "nginx-module/http/reply.hpp"
#include "nginx-module/http/response.hpp"
#include "nginx-module/http/search.hpp"
#include "nginx-module/http/visit.hpp"
#include "nginx-module/http/worker.hpp"

namespace edgelink {
namespace {

ngx_int_t answer_path(ngx_http_request_t* r, const LocationConfig& location);

ngx_int_t reply(const LinkRequest& request, const Outcome& outcome) {
  return send_reply(request, reply_for(request, outcome));
}

// The budget belongs to the client's address, so a client on a Unix socket has none.
std::optional<NotFoundBudget> budget_of(const ngx_http_request_t* r) {
  const Worker& worker = Worker::current();
  const std::string_view address = address_bytes(r);
  if (!worker.config.not_found_budget || address.empty()) return std::nullopt;
  return NotFoundBudget(worker.zone, *worker.config.not_found_budget, address);
}

std::int64_t timeout_ms(const LinkRequest& request) noexcept {
  return request.location.timeout + Worker::current().backends.patience_ms();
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
  ngx_http_finalize_request(r, run_handler(r, handler));
  ngx_http_run_posted_requests(connection);
}

// A request that waits for lookups.
class ParkedRequest {
 public:
  ParkedRequest(const Search& search, const std::optional<NotFoundBudget>& budget)
      : r_(search.request().r), search_(search), budget_(budget) {}

  // A scanner that hangs up before the answer has caused the lookup all the same.
  ~ParkedRequest() {
    const bool is_unanswered = r_->header_sent == 0 || r_->headers_out.status == NGX_HTTP_NOT_FOUND;
    if (deadline_.is_set() || (is_left_to_application_ && is_unanswered)) charge_budget();
  }

  ngx_int_t begin(CachedLink& buffer) {
    if (const auto outcome = look_up(buffer)) return answer(*outcome);
    return suspend(r_, deadline_, timeout_ms(search_.request()));
  }

 private:
  struct CodeWaiter final : Waiter {
    void finish(const Outcome& outcome) noexcept override { parked->on_outcome(index, outcome); }

    ParkedRequest* parked = nullptr;
    std::size_t index = 0;
  };

  // Starts the lookups that are needed. There is an answer at once if no backend can be asked.
  std::optional<Outcome> look_up(CachedLink& buffer) noexcept {
    const LookupPolicy policy = search_.request().location.lookup_policy();
    const auto start = [&](std::size_t index, const HashedKey& key) {
      waiters_[index].parked = this;
      waiters_[index].index = index;
      return Worker::current().lookups.start(key, policy, waiters_[index]);
    };
    while (search_.look_up(start)) {
      if (auto outcome = search_.settle(buffer)) return outcome;
    }
    return std::nullopt;
  }

  void on_outcome(std::size_t index, const Outcome& outcome) noexcept {
    CachedLink buffer;
    std::optional<Outcome> settled = search_.settle(index, outcome, buffer);
    if (!settled) settled = look_up(buffer);
    if (settled) resume(r_, [&] { return answer(*settled); });
  }

  ngx_int_t answer(const Outcome& outcome) {
    for (CodeWaiter& waiter : waiters_) {
      waiter.leave();
    }
    deadline_.cancel();
    if (outcome.kind == Outcome::Kind::kNotFound) {
      // The application behind `error_page 404 = @old` may know the code. Then it was no guess.
      is_left_to_application_ = leaves_404_to_application(r_);
      if (!is_left_to_application_) charge_budget();
    }
    return reply(search_.request(), outcome);
  }

  void charge_budget() const noexcept {
    if (budget_) budget_->charge(Worker::current().loop.clock.steady_ms());
  }

  ngx_http_request_t* const r_;
  Search search_;
  const std::optional<NotFoundBudget> budget_;
  std::array<CodeWaiter, PathCodes::kMost> waiters_;
  bool is_left_to_application_ = false;
  Timer deadline_{[this] {
    CachedLink buffer;
    resume(r_, [&] { return answer(search_.give_up(buffer)); });
  }};
};

// A new edge has no list of domains yet, and a guess could send the visitor to another domain's
// link. A state may be of any age, until a poll has checked it. So a request waits for both.
class EarlyRequest {
 public:
  explicit EarlyRequest(const LinkRequest& request)
      : request_(request),
        give_up_at_ms_(Worker::current().loop.clock.steady_ms() + timeout_ms(request)) {}

  ngx_int_t wait() noexcept { return suspend(request_.r, timer_, pause_ms_); }

 private:
  // At a distant edge thousands may wait, and their checks must leave the worker time to poll.
  static constexpr std::int64_t kLongestPauseMs = 25;

  void check() {
    Worker& worker = Worker::current();
    pause_ms_ = std::min(pause_ms_ + 1, kLongestPauseMs);
    timer_.set(pause_ms_);
    if (worker.backends.awaits_first_poll()) return;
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
  std::int64_t pause_ms_ = 1;
  Timer timer_{[this] { check(); }};
};

ngx_int_t look_up(Search& search, CachedLink& buffer) {
  ngx_http_request_t* r = search.request().r;
  const std::optional<NotFoundBudget> budget = budget_of(r);
  const std::int64_t wait_ms =
      budget ? budget->wait_ms(Worker::current().loop.clock.steady_ms()) : 0;
  if (wait_ms == 0) return make_with_request<ParkedRequest>(r, search, budget).begin(buffer);
  const Outcome outcome = search.give_up(buffer);
  if (outcome.kind != Outcome::Kind::kUnavailable) return reply(search.request(), outcome);
  const std::string seconds = std::to_string((wait_ms + 999) / 1000);
  return send_reply(search.request(), {.status = NGX_HTTP_TOO_MANY_REQUESTS,
                                       .retry_after = copy_to_pool(r->pool, seconds)});
}

// `path` is in lower case if its domain ignores case.
ngx_int_t answer_key(const LinkRequest& request, std::string_view path) {
  CachedLink buffer;
  std::optional<Outcome> outcome;
  const bool has_code = !request.key.key.code.empty();
  if (has_code) {
    outcome =
        Worker::current().lookups.cached(request.key, request.location.lookup_policy(), buffer);
    if (outcome && outcome->kind == Outcome::Kind::kLink) return reply(request, *outcome);
  }
  Search search(request, path);
  if (outcome) {
    outcome = search.settle(0, Outcome(*outcome), buffer);
  } else if (!has_code) {
    outcome = search.settle(buffer);
  }
  if (!outcome) outcome = search.find_known_prefix(buffer);
  return outcome ? reply(search.request(), *outcome) : look_up(search, buffer);
}

// Waiting for memory would be half of what the module adds to a redirect. So a request's link is
// prefetched while the worker reads the others that have arrived, and all of them are answered at
// the end of that turn of the loop.
ngx_int_t answer_after_prefetch(const LinkRequest& request, std::string_view path) {
  using Posted = std::pair<LinkRequest, std::string_view>;
  ngx_http_request_t* r = request.r;
  // A connection's write event goes to its active request, which a subrequest may be. And a filter
  // that has failed closes the connection as soon as its error page's handler returns.
  if (r != r->main || r->connection->data != r || r->filter_finalize != 0)
    return answer_key(request, path);
  Worker::current().zone.cache().prefetch(request.key);
  ngx_http_set_ctx(r, &place_in_pool<Posted>(r->pool, request, path), ngx_http_edgelink_module);
  r->write_event_handler = [](ngx_http_request_t* r) {
    r->write_event_handler = ngx_http_request_empty_handler;
    const auto* posted = static_cast<Posted*>(ngx_http_get_module_ctx(r, ngx_http_edgelink_module));
    const auto answer = [posted] { return answer_key(posted->first, posted->second); };
    ngx_http_finalize_request(r, run_handler(r, answer));
  };
  ngx_event_t* event = r->connection->write;
  ngx_post_event(event, &ngx_posted_events);
  r->count++;
  return NGX_DONE;
}

ngx_int_t answer_on_domain(LinkRequest& request, const DomainTable::Domain& domain) {
  ngx_pool_t* pool = request.r->pool;
  std::string_view path = request.path.value_or("");
  if (domain.ignores_case) path = copy_to_pool(pool, ascii_lower(path));
  // The list of domains may be replaced while the request waits.
  if (!domain.key.empty()) request.key.key.domain = copy_to_pool(pool, domain.key);

  const std::optional<RequestedCode> whole = requested_code(path, request.location);
  if (!whole) return answer_key(request, path);
  request.key = Worker::current().zone.hashed({request.key.key.domain, whole->code});
  request.preview = whole->preview;
  return answer_after_prefetch(request, path);
}

ngx_int_t answer_path(ngx_http_request_t* r, const LocationConfig& location) {
  LinkRequest request{r, location, link_path(r, location)};
  DomainTable& domains = Worker::current().domains.table;
  if (!domains.refresh() || Worker::current().backends.awaits_first_poll())
    return make_with_request<EarlyRequest>(r, request).wait();
  if (location.domain) return answer_on_domain(request, domains.named(*location.domain));
  // NGINX has put the host in lower case, and removed its port and any final dot.
  const auto [domain, is_alias] = domains.of_host(view(r->headers_in.server));
  if (domain == nullptr) return send_reply(request, reply_for_unknown_host(request));
  request.is_on_alias = is_alias;
  return answer_on_domain(request, *domain);
}

}  // namespace

ngx_int_t handle_link_request(ngx_http_request_t* r) noexcept {
  if (const ngx_int_t status = ngx_http_discard_request_body(r); status != NGX_OK) return status;
  return run_handler(r, [r] {
    const LocationConfig& location = location_config(r);
    if ((r->method & (NGX_HTTP_GET | NGX_HTTP_HEAD)) != 0) return answer_path(r, location);
    add_header(r, "Allow", "GET, HEAD");
    return send_reply({r, location}, {.status = NGX_HTTP_NOT_ALLOWED});
  });
}

// An edge serves what it holds through an outage. So this asks no backend, and an edge that has
// once been ready stays so.
ngx_int_t handle_readiness_request(ngx_http_request_t* r) noexcept {
  return run_handler(r, [r] {
    const bool is_ready = Worker::current().zone.log().has_been_ready;
    add_header(r, "Cache-Control", "private, no-store");
    return send_body(r, is_ready ? NGX_HTTP_OK : NGX_HTTP_SERVICE_UNAVAILABLE, "text/plain",
                     is_ready ? "ready\n" : "the zone has not loaded the change log yet\n");
  });
}

}  // namespace edgelink
