#include "create-service/api/http/http_server.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/beast/core/flat_static_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <chrono>
#include <ctime>
#include <new>
#include <optional>
#include <tuple>
#include <unordered_set>
#include <utility>
#include <vector>

#include "create-service/api/client_address.hpp"
#include "create-service/api/http/request_parser.hpp"
#include "create-service/base/fair_shares.hpp"
#include "create-service/base/log.hpp"

namespace edgelink {
// Not anonymous, because HttpServer::Listener, which the header names, holds these types.
inline namespace http_server_parts {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;
using Socket = asio::basic_stream_socket<Tcp, asio::io_context::executor_type>;
using ErrorCode = boost::system::error_code;
using ServerClock = std::chrono::steady_clock;

constexpr Duration kSweepInterval(50);
// Longer than the 60 s for which NGINX and most balancers keep a connection, so they close first.
constexpr Duration kIdleTimeout(75'000);
// A request may already be on its way to an idle connection when the drain starts.
constexpr Duration kDrainGrace(100);
constexpr std::size_t kSlowestBytesPerMs = 64;
// A connection may hold this much without charge, so that small requests pass whatever others do.
constexpr std::size_t kFreeBytes = 64 << 10;
constexpr std::size_t kMemoryBudget = 64 << 20;
// Connections cost little, so a lone client may have 15 in 16.
constexpr std::size_t kConnectionShareRatio = 15;

Gauge api_connections{"edgelink_api_connections", "Open connections from API clients."};

std::size_t charged(std::size_t bytes) {
  return bytes > kFreeBytes ? bytes : 0;
}

http::response<http::string_body> message_for(Response response, bool keep_alive, bool with_body) {
  http::response<http::string_body> message(static_cast<http::status>(response.status), 11);
  message.set(http::field::date,
              fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(std::time(nullptr))));
  message.set(http::field::connection, keep_alive ? "keep-alive" : "close");
  if (!response.content_type.empty()) message.set(http::field::content_type, response.content_type);
  if (response.status != 204 && response.status != 304) {
    message.content_length(response.body.size());
    if (with_body) message.body() = std::move(response.body);
  }
  for (auto& [name, value] : response.headers) {
    // Beast sends a value as it is, so a line break in one would start another header.
    std::ranges::replace_if(value, [](char c) { return c == '\r' || c == '\n' || c == '\0'; }, ' ');
    message.insert(name, value);
  }
  return message;
}

class Session;

// What sessions share. Other threads touch only `io` and the two resources.
struct ServerState {
  explicit ServerState(const Settings& settings)
      : client_timeout(settings.duration("client_timeout")),
        max_connections(static_cast<std::size_t>(settings.integer("max_connections"))) {}

  const Duration client_timeout;
  const std::size_t max_connections;
  FairShares connections{"connections", max_connections, kConnectionShareRatio};
  FairShares memory{"memory", kMemoryBudget};
  asio::io_context io{1};
  HttpHandler handler;
  std::unordered_set<std::shared_ptr<Session>> sessions;
  bool is_draining = false;
};

// One connection. It is in `sessions` until it is closed and has no request in hand.
class Session final : public HttpConnection, public std::enable_shared_from_this<Session> {
 public:
  enum class Phase { kIdle, kHead, kHandling, kBody, kWriting, kClosing };

  Session(ServerState& server, Socket socket, std::string peer)
      : server_(server), socket_(std::move(socket)), peer_(std::move(peer)) {}

  const std::string& peer() const override { return peer_; }

  void charge(const std::string& client) override {
    if (connection_share_ && client == client_) return;
    client_ = client;
    memory_share_.emplace(server_.memory, client);
    connection_share_.emplace(server_.connections, client).grow_to(1);
  }

  void require_memory() override { server_.memory.require_room(client_); }

  void read_body(std::size_t max_bytes, OnBody on_body) override {
    on_body_ = std::move(on_body);
    asio::dispatch(server_.io,
                   std::bind_front(&Session::start_body, held_by(handlers_), max_bytes));
  }

  void respond(Response response) override {
    // The work is done, so the answer is sent even if it overfills its client's share. The client's
    // next request is then refused.
    if (memory_share_) memory_share_->set(charged(response.body.size()));
    asio::post(server_.io,
               std::bind_front(&Session::write, held_by(handlers_), std::move(response)));
  }

  void await_request(Duration patience, Phase phase = Phase::kIdle) {
    parser_.emplace();
    enter(phase, patience);
    on_idle_read({}, 0);
  }

  void refuse(const Problem& problem) {
    const bool in_body = phase_ == Phase::kBody;
    enter(Phase::kHandling, {});
    has_failed_ = true;
    if (in_body) return std::exchange(on_body_, nullptr)({}, &problem);
    server_.handler({}, held_by(handlers_), &problem);
  }

  // Ends whatever the client has been too slow about. Beast's own timeouts would close the socket,
  // and leave no way to send a 408.
  void expire(ServerClock::time_point now) {
    if (was_dropped()) return phase_ == Phase::kBody ? refuse(out_of_memory()) : close();
    if (phase_ == Phase::kIdle && server_.is_draining) {
      deadline_ = std::min(deadline_, ServerClock::now() + kDrainGrace);
    }
    const Duration earned((parser_->body.size() + output_.body().size()) / kSlowestBytesPerMs);
    if (phase_ == Phase::kHandling || now < deadline_ + earned) return;
    if (phase_ != Phase::kHead && phase_ != Phase::kBody) return close();
    ErrorCode ignored;
    std::ignore = socket_.cancel(ignored);
  }

  // Since when it has waited for its client, if it may be closed to make room.
  std::optional<ServerClock::time_point> spare_since() const {
    if (phase_ == Phase::kHandling || connection_share_) return std::nullopt;
    // A client that was over its share gives way before those who were not.
    return was_over_share_ ? ServerClock::time_point() : entered_at_;
  }

  void close() {
    ErrorCode ignored;
    std::ignore = socket_.close(ignored);
    connection_share_.reset();
    memory_share_.reset();
    server_.sessions.erase(shared_from_this());
    api_connections.set(static_cast<double>(server_.sessions.size()));
  }

 private:
  void enter(Phase phase, Duration patience) {
    phase_ = phase;
    entered_at_ = ServerClock::now();
    deadline_ = entered_at_ + patience;
  }

  // A pointer that keeps the session alive. `holders` expires when the last such pointer is gone,
  // which is how was_dropped() sees that nothing is left to take the next step.
  std::shared_ptr<Session> held_by(std::weak_ptr<void>& holders) {
    std::shared_ptr<void> hold = holders.lock();
    if (!hold) holders = hold = std::make_shared<std::shared_ptr<Session>>(shared_from_this());
    return {hold, this};
  }

  auto then(void (Session::*step)(ErrorCode, std::size_t)) {
    return std::bind_front(step, held_by(transfers_));
  }

  // A step that runs out of memory loses its callback, and the connection would stay open.
  bool was_dropped() const {
    return (phase_ == Phase::kHandling ? handlers_ : transfers_).expired();
  }

  void on_idle_read(ErrorCode error, std::size_t size) {
    if (error || !socket_.is_open()) return close();
    input_.commit(size);
    // Some clients end a body with a line break that they do not count.
    const std::string_view bytes(static_cast<const char*>(input_.data().data()), input_.size());
    input_.consume(phase_ == Phase::kClosing ? bytes.size() : bytes.find_first_not_of("\r\n"));
    if (input_.size() == 0) {
      return socket_.async_read_some(input_.prepare(kMaxHeadBytes), then(&Session::on_idle_read));
    }
    enter(Phase::kHead, server_.client_timeout);
    http::async_read_header(socket_, input_, *parser_, then(&Session::on_read));
  }

  void start_body(std::size_t max_bytes) {
    enter(Phase::kBody, server_.client_timeout);
    parser_->max_body_bytes = max_bytes;
    if (parser_->is_done()) return on_read({}, 0);
    if (parser_->content_length().value_or(0) > max_bytes) return refuse(parser_->body_too_large());
    parser_->on_growth = [this](std::size_t bytes) { memory_share_->grow_to(charged(bytes)); };
    if (parser_->expects_continue && input_.size() == 0) {
      ErrorCode ignored;  // the client sends its body in the end anyway
      socket_.write_some(asio::buffer(std::string_view("HTTP/1.1 100 Continue\r\n\r\n")), ignored);
    }
    http::async_read(socket_, input_, *parser_, then(&Session::on_read));
  }

  void on_read(ErrorCode error, std::size_t /*size*/) {
    const bool in_body = phase_ == Phase::kBody;
    if (!in_body && !socket_.is_open()) return;  // it was closed to make room
    if (error == asio::error::operation_aborted) {
      return refuse(Problem(
          408, "the request did not arrive within " + format_duration(server_.client_timeout)));
    }
    const bool has_left = error == http::error::partial_message ||
                          error.category() == asio::error::get_system_category();
    if (error && has_left) return in_body ? refuse(bad_field("body", "ended early")) : close();
    if (error) return refuse(parser_->problem_for(error));
    enter(Phase::kHandling, {});
    if (in_body) return std::exchange(on_body_, nullptr)(std::move(parser_->body), nullptr);
    server_.handler(std::move(parser_->head), held_by(handlers_), nullptr);
  }

  // Another request can follow only once this one's body is out of the way. A body that nobody
  // asked for is skipped if it has all arrived.
  bool can_keep_alive() {
    if (has_failed_ || server_.is_draining || !parser_->keep_alive()) return false;
    ErrorCode ignored;
    if (!parser_->is_done()) input_.consume(parser_->put(input_.data(), ignored));
    return parser_->is_done();
  }

  void write(Response response) {
    was_over_share_ = response.status == 429;
    std::string().swap(parser_->body);
    output_ = message_for(std::move(response), can_keep_alive(), !parser_->is_head_method);
    enter(Phase::kWriting, server_.client_timeout);
    http::async_write(socket_, output_, then(&Session::on_written));
  }

  void on_written(ErrorCode error, std::size_t /*size*/) {
    const bool keep_alive = std::exchange(output_, {}).keep_alive();
    connection_share_.reset();
    memory_share_.reset();
    if (error || !socket_.is_open()) return close();
    if (keep_alive) return await_request(kIdleTimeout);
    // Closing with input unread would reset the connection, and could lose the answer.
    std::ignore = socket_.shutdown(Socket::shutdown_send, error);
    await_request(server_.is_draining ? kDrainGrace : server_.client_timeout, Phase::kClosing);
  }

  ServerState& server_;
  Socket socket_;
  const std::string peer_;
  Phase phase_ = Phase::kIdle;
  ServerClock::time_point entered_at_;
  ServerClock::time_point deadline_;
  std::optional<RequestParser> parser_{std::in_place};
  OnBody on_body_;
  std::weak_ptr<void> transfers_;  // reads and writes under way
  std::weak_ptr<void> handlers_;   // whoever may still answer the request
  std::string client_;
  std::optional<Share> connection_share_;
  std::optional<Share> memory_share_;
  bool was_over_share_ = false;
  bool has_failed_ = false;
  http::response<http::string_body> output_;
  boost::beast::flat_static_buffer<kMaxHeadBytes> input_;
};

}  // namespace http_server_parts

class HttpServer::Listener {
 public:
  explicit Listener(const Settings& settings) : settings_(settings), server_(settings) {}

  void run(const HttpHandler& handler, const std::stop_token& stop,
           const std::function<void()>& on_overdue) {
    server_.handler = handler;
    listen();
    const auto busy = asio::make_work_guard(server_.io);
    while (!stop.stop_requested()) {
      run_and_sweep();
    }

    log_info("draining", {{"connections", server_.sessions.size()}});
    acceptor_.close();
    server_.is_draining = true;
    const auto deadline = ServerClock::now() + settings_.duration("drain_timeout");
    while (!server_.sessions.empty() && ServerClock::now() < deadline) {
      run_and_sweep();
    }
    if (!server_.sessions.empty()) on_overdue();
    while (!server_.sessions.empty()) {
      run_and_sweep(ServerClock::time_point::max());
    }
  }

 private:
  void listen() {
    const ListenAddress address = listen_address(settings_);
    try {
      const auto found =
          Tcp::resolver(server_.io).resolve(address.host, std::to_string(address.port));
      acceptor_ = Tcp::acceptor(server_.io, found.begin()->endpoint());
    } catch (const boost::system::system_error& error) {
      throw std::runtime_error("cannot listen on " + settings_.text("listen") + ": " +
                               error.code().message());
    }
    log_info("listening", {{"host", address.host}, {"port", acceptor_.local_endpoint().port()}});
  }

  // After a failure, such as too many open files, the next sweep starts it again.
  void accept() {
    const auto pending = std::make_shared<bool>();
    accepting_ = pending;
    acceptor_.async_accept(server_.io, peer_, [this, pending](ErrorCode error, Socket socket) {
      if (!error) admit(std::move(socket));
      if (server_.is_draining) return;
      if (!error) return accept();
      log_warning("cannot accept a connection", {{"error", error.message()}});
    });
  }

  void admit(Socket socket) {
    ErrorCode ignored;
    std::ignore = socket.set_option(Tcp::no_delay(true), ignored);
    std::ignore = socket.non_blocking(true, ignored);
    const bool has_room =
        server_.sessions.size() < server_.max_connections || close_a_spare_connection();
    const auto session =
        std::make_shared<Session>(server_, std::move(socket), address_text(peer_.address()));
    server_.sessions.insert(session);
    api_connections.set(static_cast<double>(server_.sessions.size()));
    if (!has_room) return session->refuse(Problem(503, "there are too many connections"));
    session->await_request(server_.client_timeout);
  }

  // Idle and slow clients must not keep others out, so the one that has waited longest makes room.
  bool close_a_spare_connection() {
    std::shared_ptr<Session> first;
    for (const auto& session : server_.sessions) {
      const auto since = session->spare_since();
      if (since && (!first || since < first->spare_since())) first = session;
    }
    if (first) first->close();
    return first != nullptr;
  }

  // Serves for a moment, and then ends what is overdue. One pass over the deadlines is cheaper than
  // a timer for each read and write.
  void run_and_sweep(std::optional<ServerClock::time_point> as_of = {}) try {
    if (accepting_.expired() && !server_.is_draining) accept();
    // The time is taken before reading, so that a delay of our own never counts against a client.
    const auto now = ServerClock::now();
    server_.io.run_for(kSweepInterval);
    for (const auto& session : std::vector(server_.sessions.begin(), server_.sessions.end())) {
      session->expire(as_of.value_or(now));
    }
  } catch (const std::bad_alloc&) {
    memory_failures.add();
  }

  const Settings& settings_;
  ServerState server_;
  Tcp::acceptor acceptor_{server_.io};
  Tcp::endpoint peer_;
  std::weak_ptr<void> accepting_;  // expires when no accept is under way
};

HttpServer::HttpServer(const Settings& settings)
    : listener_(std::make_shared<Listener>(settings)) {}

void HttpServer::run(const HttpHandler& handler, const std::stop_token& stop,
                     const std::function<void()>& on_overdue) {
  listener_->run(handler, stop, on_overdue);
}

}  // namespace edgelink
