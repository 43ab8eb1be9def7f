#include "create-service/api/exchange.hpp"

#include <new>

#include "create-service/api/api_metrics.hpp"
#include "create-service/base/crypto.hpp"
#include "create-service/base/json.hpp"
#include "create-service/postgres/postgres.hpp"
#include "create-service/postgres/postgres_pool.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kTakedownThreads = 4;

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

Exchange::Context::Context(const Settings& settings, bool screening_is_slow)
    : longest_wait(settings.duration("postgres_timeout")),
      screening_is_slow(screening_is_slow),
      logs_every_request(settings.boolean("log_requests")),
      cors(settings),
      workers(static_cast<std::size_t>(settings.integer("workers"))),
      takedown_workers(kTakedownThreads, PostgresPool::exempt_this_thread) {}

Exchange::Exchange(Context& context, Request request, std::shared_ptr<HttpConnection> connection)
    : request(std::move(request)), context_(context), connection_(std::move(connection)) {
  this->request.id = request_id_for(this->request);
}

Exchange::~Exchange() {
  if (!is_answered_) attempt([] { throw std::logic_error("the handler gave no answer"); });
}

// A key's takedowns count as a client of their own, so that they pass its other requests too.
void Exchange::charge_client() {
  client_ = request.caller.key_id.empty() ? request.client_address : request.caller.key_id;
  if (lane == Lane::kTakedown) client_ += '!';
  connection_->charge(client_);
}

void Exchange::read_body(std::function<void()> next) {
  connection_->read_body(route->max_body_bytes,
                         [this, next = std::move(next)](std::string body, const Problem* problem) {
                           attempt([&] {
                             if (problem != nullptr) throw Problem(*problem);
                             request.body = std::move(body);
                             next();
                           });
                         });
}

void Exchange::send(Response response) {
  if (is_answered_.exchange(true)) return;
  const auto elapsed = std::chrono::steady_clock::now() - started_;
  const std::string_view method = route == nullptr ? "other" : route->method;
  const std::string_view path = route == nullptr ? "none" : route->path;
  api_requests.add({method, path, std::to_string(response.status)});
  api_latency.observe({method, path}, std::chrono::duration<double>(elapsed).count());
  if (context_.logs_every_request) {
    const LogScope scope(request.id);
    log_info("request",
             {{"method", request.method},
              {"path", request.path},
              {"status", response.status},
              {"duration_us", std::chrono::floor<std::chrono::microseconds>(elapsed).count()},
              {"client", request.client_address},
              {"key_id", request.caller.key_id}});
  }

  response.headers.emplace_back("X-Request-Id", request.id);
  add_default_header(response, "Cache-Control", "private, no-store");
  add_default_header(response, "X-Content-Type-Options", "nosniff");
  context_.cors.add_headers(request, response);
  if (response.status == 503) add_default_header(response, "Retry-After", "1");
  std::exchange(connection_, nullptr)->respond(std::move(response));
}

void Exchange::fail(const std::exception_ptr& error) noexcept try {
  const LogScope scope(request.id);
  const Problem problem = problem_for(error);
  if (problem.status < 500) {
    // Not the detail, which may quote a target and the secrets in it.
    log_warning("request refused", {{"method", request.method},
                                    {"path", request.path},
                                    {"status", problem.status},
                                    {"field", problem.field},
                                    {"client", request.client_address}});
  }
  Response response = dialect->refusal(request, problem);
  response.headers = problem.headers;
  send(std::move(response));
} catch (...) {
  // There is no memory even for a refusal. The server closes a connection that nobody holds.
  memory_failures.add();
}

void Reply::send(Response response) const {
  exchange_->send(std::move(response));
}

void Reply::fail(const std::exception_ptr& error) const {
  exchange_->fail(error);
}

Lane Reply::lane() const {
  return exchange_->lane;
}

void Reply::on_worker(std::function<void()> work) const {
  queue(exchange_->client_, std::move(work));
}

// A key's slow checks count as a client of their own, so that its reads pass them.
void Reply::on_screening_worker(std::function<void()> work) const {
  queue(exchange_->client_ + (exchange_->context_.screening_is_slow ? "?" : ""), std::move(work));
}

void Reply::queue(const std::string& client, std::function<void()> work) const {
  if (exchange_->is_answered_) return;
  Exchange::Context& context = exchange_->context_;
  WorkerPool& pool = lane() == Lane::kTakedown ? context.takedown_workers : context.workers;
  const auto deadline = std::chrono::steady_clock::now() + context.longest_wait;
  pool.submit(client, lane() == Lane::kBulk,
              [exchange = exchange_, work = std::move(work), deadline] {
                exchange->attempt([&] {
                  if (std::chrono::steady_clock::now() > deadline)
                    throw Unavailable("every worker is busy");
                  // An answer's size is known only once it has been made, so the room for it is
                  // checked here.
                  if (exchange->lane != Lane::kTakedown && !exchange->is_answered_)
                    exchange->connection_->require_memory();
                  work();
                });
              });
}

}  // namespace edgelink
