#include "create-service/api/dispatcher.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <new>

#include "common/text.hpp"
#include "create-service/base/crypto.hpp"
#include "create-service/base/log.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kMaxOrdinaryBodyBytes = 1 << 20;
constexpr std::size_t kMaxOrdinaryPageItems = 100;

Counter api_requests{"edgelink_api_requests_total",
                     "API requests answered. `route` is `none` if no route matched.",
                     {"method", "route", "status"}};
Histogram api_latency{"edgelink_api_request_duration_seconds",
                      "Time from the end of a request's headers to its answer.",
                      {"method", "route"}};

Lane lane_for(const Route& route, const Request& request) {
  const auto page_size = request.query(route.page_size);
  const bool is_long_page =
      page_size && parse_number<std::size_t>(*page_size).value_or(SIZE_MAX) > kMaxOrdinaryPageItems;
  return is_long_page || request.body.size() > kMaxOrdinaryBodyBytes ? Lane::kBulk : route.lane;
}

Scope scope_of(const Route& route) {
  if (route.scope) return *route.scope;
  if (route.method == "GET") return Scope::kRead;
  if (route.method == "POST") return Scope::kCreate;
  return route.method == "DELETE" ? Scope::kDisable : Scope::kEdit;
}

// A proxy's or client's own id is kept, so that one request can be followed through both logs.
std::string request_id_for(const Request& request) {
  constexpr std::size_t kMaxBytes = 64;
  const std::string_view given = request.header("x-request-id").value_or("");
  const bool is_plain = std::all_of(given.begin(), given.end(), [](char c) {
    return c == '-' || c == '_' || c == '.' || kBase62.find(c) != std::string_view::npos;
  });
  return is_plain && !given.empty() && given.size() <= kMaxBytes ? std::string(given)
                                                                 : random_text(15);
}

void add_default_header(Response& response, std::string_view name, std::string_view value) {
  if (!value_named(response.headers, name)) response.headers.emplace_back(name, value);
}

// What the client is told about an exception. The rest goes to the log.
Problem problem_for(const std::exception_ptr& error) {
  std::string cause;
  try {
    std::rethrow_exception(error);
  } catch (const Problem& problem) {
    return problem;
  } catch (const Unavailable& unavailable) {
    log_warning("backend unavailable", {{"error", unavailable.what()}});
    return {503, "a database is unavailable or overloaded; try again shortly"};
  } catch (const SqlError& refusal) {
    if (refusal.is_conflict()) return {503, "the request conflicted with another; try again"};
    cause = refusal.what();
    // Tables are missing while a dump is being restored, which is an outage like any other.
    if (refusal.is_missing_table()) return problem_for(std::make_exception_ptr(Unavailable(cause)));
  } catch (const std::bad_alloc&) {
    memory_failures.add();
    log_error("out of memory");
    return out_of_memory();
  } catch (const std::exception& other) {
    cause = other.what();
  } catch (...) {
    cause = "an unknown exception";
  }
  log_error("request failed", {{"error", cause}});
  return {500, "an internal error; the service's log has it under this request's X-Request-Id"};
}

// One request, from its headers until it is answered, counted and logged. Its steps are the route,
// the API key, the body and the handler. The key comes before the body, so that strangers cannot
// make the service hold large ones. Only a form, which is small and may hold the key, is read
// first.
class Exchange final : public Reply {
 public:
  Exchange(Dispatcher& dispatcher, Request request, std::shared_ptr<HttpConnection> connection)
      : dispatcher_(dispatcher), request_(std::move(request)), connection_(std::move(connection)) {
    request_.id = request_id_for(request_);
    request_.client_address = dispatcher_.proxies.client_address(
        connection_->peer(), request_.header("x-forwarded-for").value_or(""));
    for (const Dialect& dialect : dispatcher_.dialects) {
      if (request_.path.starts_with(dialect.path_prefix)) dialect_ = &dialect;
    }
  }

  ~Exchange() override {
    if (!is_answered_) attempt([] { throw std::logic_error("the handler gave no answer"); });
  }

  void start(const Problem* refusal) {
    if (refusal != nullptr) return fail(std::make_exception_ptr(*refusal));
    attempt([this] { find_route(); });
  }

  void send(Response response) override {
    if (is_answered_.exchange(true)) return;
    const auto elapsed = std::chrono::steady_clock::now() - started_;
    const std::string_view method = route_ == nullptr ? "other" : route_->method;
    const std::string_view path = route_ == nullptr ? "none" : route_->path;
    api_requests.add({method, path, std::to_string(response.status)});
    api_latency.observe({method, path}, std::chrono::duration<double>(elapsed).count());
    if (dispatcher_.logs_every_request) {
      const LogScope scope(request_.id);
      log_info("request",
               {{"method", request_.method},
                {"path", request_.path},
                {"status", response.status},
                {"duration_us", std::chrono::floor<std::chrono::microseconds>(elapsed).count()},
                {"client", request_.client_address},
                {"key_id", request_.caller.key_id}});
    }

    response.headers.insert(response.headers.end(), headers.begin(), headers.end());
    response.headers.emplace_back("X-Request-Id", request_.id);
    add_default_header(response, "Cache-Control", "private, no-store");
    add_default_header(response, "X-Content-Type-Options", "nosniff");
    dispatcher_.cors.add_headers(request_, response);
    if (response.status == 503) add_default_header(response, "Retry-After", "1");
    std::exchange(connection_, nullptr)->respond(std::move(response));
  }

  void fail(const std::exception_ptr& error) noexcept override try {
    const LogScope scope(request_.id);
    const Problem problem = problem_for(error);
    if (problem.status < 500) {
      // The detail may quote a target and the secrets in it, so it is not logged.
      log_warning("request refused", {{"method", request_.method},
                                      {"path", request_.path},
                                      {"status", problem.status},
                                      {"field", problem.field},
                                      {"client", request_.client_address}});
    }
    Response response = dialect_->refusal(request_, problem);
    response.headers = problem.headers;
    send(std::move(response));
  } catch (...) {
    // There is no memory even for a refusal. The server sees that, and closes the connection.
    memory_failures.add();
  }

 private:
  // A key's slow checks count as a client of their own, so that its reads pass them.
  void queue(std::function<void()> work, bool is_screening) override {
    if (is_answered_) return;
    const auto deadline = std::chrono::steady_clock::now() + dispatcher_.longest_wait;
    auto task = [this, work = std::move(work), deadline] {
      if (std::chrono::steady_clock::now() > deadline) throw Unavailable("every worker is busy");
      // An answer's size is known only once it is made, so the client must have some room first.
      if (lane != Lane::kTakedown && !is_answered_) connection_->require_memory();
      work();
    };
    WorkerPool& pool = lane == Lane::kTakedown ? dispatcher_.takedown_workers : dispatcher_.workers;
    pool.submit(client_ + (is_screening && dispatcher_.screening_is_slow ? "?" : ""),
                lane == Lane::kBulk,
                [this, self = shared_from_this(), task = std::move(task)] { attempt(task); });
  }

  // Runs `step` with the request's id in the log, and fails the request if it throws.
  template <typename Step>
  void attempt(const Step& step) noexcept try {
    const LogScope scope(request_.id);
    step();
  } catch (...) {
    fail(std::current_exception());
  }

  void find_route() {
    split_off_query(request_);
    if (auto answer = dispatcher_.cors.preflight(request_)) return send(std::move(*answer));
    route_ = &match_route(dispatcher_.routes, request_);
    if (route_->lane == Lane::kTakedown) lane = Lane::kTakedown;
    if (route_->access == Access::kPublic) return admit();
    if (!dialect_->takes_forms) return authenticate();
    charge_client();
    read_body_then(&Exchange::take_form);
  }

  // As in PHP, a field in the body wins over one in the query.
  void take_form() {
    const Headers form = form_fields(request_);
    request_.query_parameters.insert(request_.query_parameters.begin(), form.begin(), form.end());
    authenticate();
  }

  void authenticate() {
    const std::string_view key = dialect_->key_of(request_);
    if (dispatcher_.authenticator.recognise(key, request_)) return admit();
    charge_client();
    on_worker([this, key] {
      dispatcher_.authenticator.look_up(key, request_);
      admit();
    });
  }

  void admit() {
    request_.caller.address = request_.client_address;
    if (route_->access >= Access::kAdmin && !request_.caller.admin) {
      throw Problem(403, "this needs an admin key").coded("needs_admin");
    }
    if (route_->access >= Access::kKey) request_.caller.require(scope_of(*route_));
    if (route_->access == Access::kEveryRight) request_.caller.require_every_right();
    charge_client();
    if (dialect_->takes_forms) return run_handler();
    read_body_then(&Exchange::run_handler);
  }

  void run_handler() {
    lane = lane_for(*route_, request_);
    route_->handler(request_, *this);
  }

  // Charges what the request holds to its key, or to its address while it has no key. A key's
  // takedowns count as a client of their own, so that they pass its other requests.
  void charge_client() {
    client_ = request_.caller.key_id.empty() ? request_.client_address : request_.caller.key_id;
    if (lane == Lane::kTakedown) client_ += '!';
    connection_->charge(client_);
  }

  void read_body_then(void (Exchange::*next)()) {
    const auto on_body = [this, self = shared_from_this(), next](std::string body,
                                                                 const Problem* problem) {
      attempt([&] {
        if (problem != nullptr) throw Problem(*problem);
        request_.body = std::move(body);
        (this->*next)();
      });
    };
    connection_->read_body(route_->max_body_bytes, on_body);
  }

  Dispatcher& dispatcher_;
  Request request_;
  std::shared_ptr<HttpConnection> connection_;
  const Dialect* dialect_ = &kOwnDialect;
  const Route* route_ = nullptr;
  std::string client_;
  const std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  std::atomic<bool> is_answered_{false};
};

}  // namespace

void Dispatcher::operator()(Request request, std::shared_ptr<HttpConnection> connection,
                            const Problem* refusal) {
  std::make_shared<Exchange>(*this, std::move(request), std::move(connection))->start(refusal);
}

}  // namespace edgelink
