#include "create-service/api/dispatcher.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <new>

#include "common/text.hpp"
#include "create-service/base/crypto.hpp"
#include "create-service/base/log.hpp"
#include "create-service/postgres/postgres_pool.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kTakedownThreads = 4;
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
  const auto has_name = [&](const auto& header) { return header.first == name; };
  if (std::none_of(response.headers.begin(), response.headers.end(), has_name)) {
    response.headers.emplace_back(name, value);
  }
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
    if (refusal.is_missing_table()) {
      // As while a dump is being restored.
      return problem_for(std::make_exception_ptr(Unavailable(refusal.what())));
    }
    cause = refusal.what();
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

}  // namespace

// One request, from its headers until it is answered, counted and logged. Its steps are the route,
// the API key, the body and the handler. The key comes before the body, so that strangers cannot
// make the service hold large ones. Only a form, which is small and may hold the key, is read
// first.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(Dispatcher& dispatcher, Request request, std::shared_ptr<HttpConnection> connection)
      : dispatcher_(dispatcher), request_(std::move(request)), connection_(std::move(connection)) {
    request_.id = request_id_for(request_);
    request_.client_address = dispatcher_.proxies_.client_address(
        connection_->peer(), request_.header("x-forwarded-for").value_or(""));
    for (const Dialect& dialect : dispatcher_.dialects_) {
      if (request_.path.starts_with(dialect.path_prefix)) dialect_ = &dialect;
    }
  }

  ~Exchange() {
    if (!is_answered_) attempt([] { throw std::logic_error("the handler gave no answer"); });
  }

  void start() {
    attempt([this] { find_route(); });
  }

  Lane lane() const { return lane_; }

  void send(Response response) {
    if (is_answered_.exchange(true)) return;
    const auto elapsed = std::chrono::steady_clock::now() - started_;
    const std::string_view method = route_ == nullptr ? "other" : route_->method;
    const std::string_view path = route_ == nullptr ? "none" : route_->path;
    api_requests.add({method, path, std::to_string(response.status)});
    api_latency.observe({method, path}, std::chrono::duration<double>(elapsed).count());
    if (dispatcher_.logs_every_request_) {
      const LogScope scope(request_.id);
      log_info("request",
               {{"method", request_.method},
                {"path", request_.path},
                {"status", response.status},
                {"duration_us", std::chrono::floor<std::chrono::microseconds>(elapsed).count()},
                {"client", request_.client_address},
                {"key_id", request_.caller.key_id}});
    }

    response.headers.emplace_back("X-Request-Id", request_.id);
    add_default_header(response, "Cache-Control", "private, no-store");
    add_default_header(response, "X-Content-Type-Options", "nosniff");
    dispatcher_.cors_.add_headers(request_, response);
    if (response.status == 503) add_default_header(response, "Retry-After", "1");
    std::exchange(connection_, nullptr)->respond(std::move(response));
  }

  void fail(const std::exception_ptr& error) noexcept try {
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
    // There is no memory even for a refusal. The server closes a connection that nobody holds.
    memory_failures.add();
  }

  // A key's slow checks count as a client of their own, so that its reads pass them.
  void queue(std::function<void()> work, bool is_screening = false) {
    if (is_answered_) return;
    const auto deadline = std::chrono::steady_clock::now() + dispatcher_.longest_wait_;
    auto task = [this, work = std::move(work), deadline] {
      if (std::chrono::steady_clock::now() > deadline) throw Unavailable("every worker is busy");
      // An answer's size is known only once it has been made, so the room for it is checked here.
      if (lane_ != Lane::kTakedown && !is_answered_) connection_->require_memory();
      work();
    };
    WorkerPool& pool =
        lane_ == Lane::kTakedown ? dispatcher_.takedown_workers_ : dispatcher_.workers_;
    pool.submit(client_ + (is_screening && dispatcher_.screening_is_slow_ ? "?" : ""),
                lane_ == Lane::kBulk,
                [self = shared_from_this(), task = std::move(task)] { self->attempt(task); });
  }

 private:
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
    if (auto answer = dispatcher_.cors_.preflight(request_)) return send(std::move(*answer));
    route_ = &dispatcher_.router_.match(request_);
    if (route_->lane == Lane::kTakedown) lane_ = Lane::kTakedown;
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
    if (dispatcher_.authenticator_.recognise(key, request_)) return admit();
    charge_client();
    queue([this, key] {
      dispatcher_.authenticator_.look_up(key, request_);
      admit();
    });
  }

  void admit() {
    request_.caller.address = request_.client_address;
    if (route_->access == Access::kAdmin && !request_.caller.admin) {
      throw Problem(403, "this needs an admin key").coded("needs_admin");
    }
    if (route_->access >= Access::kKey) request_.caller.require(scope_of(*route_));
    charge_client();
    if (dialect_->takes_forms) return run_handler();
    read_body_then(&Exchange::run_handler);
  }

  void run_handler() {
    lane_ = lane_for(*route_, request_);
    route_->handler(request_, Reply(shared_from_this()));
  }

  // Charges what the request holds to its key, or to its address while it has no key. A key's
  // takedowns count as a client of their own, so that they pass its other requests.
  void charge_client() {
    client_ = request_.caller.key_id.empty() ? request_.client_address : request_.caller.key_id;
    if (lane_ == Lane::kTakedown) client_ += '!';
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
  Lane lane_ = Lane::kOrdinary;
  std::string client_;
  const std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  std::atomic<bool> is_answered_{false};
};

void Reply::send(Response response) const {
  exchange_->send(std::move(response));
}

void Reply::fail(const std::exception_ptr& error) const {
  exchange_->fail(error);
}

Lane Reply::lane() const {
  return exchange_->lane();
}

void Reply::on_worker(std::function<void()> work) const {
  exchange_->queue(std::move(work));
}

void Reply::on_screening_worker(std::function<void()> work) const {
  exchange_->queue(std::move(work), /*is_screening=*/true);
}

Dispatcher::Dispatcher(const Settings& settings, std::vector<Route> routes,
                       std::vector<Dialect> dialects, Authenticator& authenticator,
                       std::string_view reputation_service)
    : router_(std::move(routes)),
      dialects_(std::move(dialects)),
      proxies_(settings),
      cors_(settings),
      authenticator_(authenticator),
      longest_wait_(settings.duration("postgres_timeout")),
      screening_is_slow_(!reputation_service.empty()),
      logs_every_request_(settings.boolean("log_requests")),
      workers_(static_cast<std::size_t>(settings.integer("workers"))),
      takedown_workers_(kTakedownThreads, PostgresPool::exempt_this_thread) {}

void Dispatcher::handle(Request request, std::shared_ptr<HttpConnection> connection) {
  std::make_shared<Exchange>(*this, std::move(request), std::move(connection))->start();
}

void Dispatcher::refuse(const Problem& problem, std::shared_ptr<HttpConnection> connection) {
  Exchange(*this, {}, std::move(connection)).fail(std::make_exception_ptr(problem));
}

}  // namespace edgelink
