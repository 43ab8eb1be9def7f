#include "create-service/api/http/http_server.hpp"

// Without it, calls that take an error code also return one.
#define BOOST_ASIO_NO_DEPRECATED

#include <algorithm>
#include <array>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>
#include <chrono>
#include <optional>
#include <unordered_set>
#include <utility>
#include <vector>

#include "create-service/api/api_metrics.hpp"
#include "create-service/api/http/http_text.hpp"
#include "create-service/api/http/request_reader.hpp"
#include "create-service/base/log.hpp"

namespace edgelink {
// Not anonymous, because HttpServer::Listener, which the header names, holds these types.
inline namespace http_server_parts {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;
using ErrorCode = boost::system::error_code;
using ServerClock = std::chrono::steady_clock;

constexpr Duration kSweepInterval(50);
// Longer than the 60 s for which NGINX and most balancers keep a connection, so they close first.
constexpr Duration kIdleTimeout(75'000);
// A request may already be on its way to an idle connection when the drain starts.
constexpr Duration kDrainGrace(100);
constexpr std::size_t kSlowestBytesPerMs = 64;
constexpr std::size_t kLargeBodyBytes = 64 * 1024;
constexpr std::size_t kLargeBodiesBudget = 32 * 1024 * 1024;

class Session;

// What sessions share. Only the network thread touches it, apart from posting to `io`.
struct ServerState {
  asio::io_context io{1};
  HttpHandler* handler = nullptr;
  Duration client_timeout{};
  std::unordered_set<std::shared_ptr<Session>> sessions;
  std::size_t large_body_bytes = 0;
  bool is_draining = false;
};

// One connection. It is in `sessions` until it is closed and has no request in hand.
class Session final : public HttpConnection, public std::enable_shared_from_this<Session> {
 public:
  Session(ServerState& server, Tcp::socket socket, std::string peer)
      : server_(server), socket_(std::move(socket)), peer_(std::move(peer)) {}

  const std::string& peer() const override { return peer_; }

  void read_body(std::size_t max_bytes, OnBody on_body) override {
    asio::dispatch(server_.io,
                   [self = shared_from_this(), max_bytes, on_body = std::move(on_body)]() mutable {
                     self->start_body(max_bytes, std::move(on_body));
                   });
  }

  void respond(Response response) override {
    asio::post(server_.io, [self = shared_from_this(), response = std::move(response)] {
      self->write_response(response);
    });
  }

  void await_request(Duration patience) {
    enter(Phase::kIdle, patience);
    advance();
  }

  void refuse(const Problem& problem) {
    const bool in_body = phase_ == Phase::kBody;
    enter(Phase::kHandling, {});
    if (in_body) return std::exchange(on_body_, nullptr)({}, &problem);
    server_.handler->refuse(problem, shared_from_this());
  }

  // Ends whatever the client has been too slow about.
  void expire(ServerClock::time_point now) {
    if (phase_ == Phase::kIdle && server_.is_draining) {
      deadline_ = std::min(deadline_, ServerClock::now() + kDrainGrace);
    }
    if (phase_ == Phase::kHandling || now < deadline_) return;
    if (phase_ != Phase::kHead && phase_ != Phase::kBody) return close();
    ErrorCode ignored;
    socket_.cancel(ignored);
    refuse(Problem(408,
                   "the request did not arrive within " + format_duration(server_.client_timeout)));
  }

  // Empty unless it may be closed to make room.
  std::optional<ServerClock::time_point> spare_since() const {
    const bool is_spare =
        phase_ == Phase::kIdle || phase_ == Phase::kHead || phase_ == Phase::kClosing;
    return is_spare ? std::optional(entered_at_) : std::nullopt;
  }

  void close() {
    ErrorCode ignored;
    socket_.close(ignored);
    if (phase_ == Phase::kBody) refuse(bad_field("body", "ended early"));
    if (phase_ == Phase::kHandling) return;
    server_.sessions.erase(shared_from_this());
    api_connections.set(static_cast<double>(server_.sessions.size()));
  }

 private:
  enum class Phase { kIdle, kHead, kHandling, kBody, kWriting, kClosing };

  void enter(Phase phase, Duration patience) {
    phase_ = phase;
    entered_at_ = ServerClock::now();
    deadline_ = entered_at_ + patience;
  }

  void receive() {
    socket_.async_read_some(asio::buffer(chunk_), [self = shared_from_this(), turn = ++turn_](
                                                      ErrorCode error, std::size_t size) {
      if (turn == self->turn_ && error != asio::error::operation_aborted)
        self->on_received(error, size);
    });
  }

  void on_received(ErrorCode error, std::size_t size) {
    if (phase_ == Phase::kHandling || phase_ == Phase::kWriting) return;  // just timed out
    if (error || !socket_.is_open()) return close();
    if (phase_ == Phase::kClosing) return receive();
    if (phase_ == Phase::kBody)
      deadline_ += std::chrono::microseconds(size * 1000 / kSlowestBytesPerMs);
    reader_.feed({chunk_.data(), size});
    advance();
  }

  // Goes as far with the request as the bytes received allow.
  void advance() {
    std::optional<Request> head;
    std::optional<std::string> body;
    try {
      if (phase_ == Phase::kBody) {
        body = reader_.read_body(max_body_bytes_);
      } else {
        head = reader_.read_head();
      }
    } catch (const Problem& problem) {
      return refuse(problem);
    }
    if (head || body) enter(Phase::kHandling, {});
    if (head) return server_.handler->handle(std::move(*head), shared_from_this());
    if (body) return std::exchange(on_body_, nullptr)(std::move(*body), nullptr);
    if (phase_ == Phase::kIdle && reader_.has_started())
      enter(Phase::kHead, server_.client_timeout);
    if (std::exchange(owes_continue_, false)) {
      ErrorCode ignored;  // the client sends its body in the end anyway
      socket_.write_some(asio::buffer(std::string_view("HTTP/1.1 100 Continue\r\n\r\n")), ignored);
    }
    receive();
  }

  void start_body(std::size_t max_bytes, OnBody on_body) {
    enter(Phase::kBody, server_.client_timeout);
    on_body_ = std::move(on_body);
    max_body_bytes_ = max_bytes;
    owes_continue_ = reader_.expects_continue();
    const std::size_t bytes = reader_.body_bytes().value_or(max_bytes);
    if (bytes > kLargeBodyBytes && bytes <= max_bytes) {
      if (server_.large_body_bytes > 0 && server_.large_body_bytes + bytes > kLargeBodiesBudget) {
        return refuse(Problem(503, "too many large requests are in hand; try again shortly"));
      }
      server_.large_body_bytes += reserved_bytes_ = bytes;
    }
    advance();
  }

  void write_response(const Response& response) {
    server_.large_body_bytes -= std::exchange(reserved_bytes_, 0);
    owes_continue_ = false;
    ++turn_;
    const bool keep_alive = reader_.can_keep_alive() && !server_.is_draining;
    output_ = response_bytes(response, keep_alive, !reader_.is_head_method());
    enter(Phase::kWriting, server_.client_timeout + Duration(output_.size() / kSlowestBytesPerMs));
    asio::async_write(socket_, asio::buffer(output_),
                      [self = shared_from_this(), keep_alive](ErrorCode error, std::size_t) {
                        self->on_written(error, keep_alive);
                      });
  }

  void on_written(ErrorCode error, bool keep_alive) {
    std::string().swap(output_);
    if (error || !socket_.is_open()) return close();
    if (keep_alive) {
      reader_.start_next();
      return await_request(kIdleTimeout);
    }
    // Closing with input unread would reset the connection, and could lose the answer.
    socket_.shutdown(Tcp::socket::shutdown_send, error);
    enter(Phase::kClosing, server_.is_draining ? kDrainGrace : server_.client_timeout);
    receive();
  }

  ServerState& server_;
  Tcp::socket socket_;
  const std::string peer_;
  Phase phase_ = Phase::kIdle;
  ServerClock::time_point entered_at_;
  ServerClock::time_point deadline_;
  unsigned turn_ = 0;  // tells a read that was given up on from the current one
  RequestReader reader_;
  OnBody on_body_;
  std::size_t max_body_bytes_ = 0;
  std::size_t reserved_bytes_ = 0;
  bool owes_continue_ = false;
  std::string output_;
  std::array<char, 8192> chunk_;
};

std::string peer_text(const asio::ip::address& address) {
  if (address.is_v4()) return address.to_string();
  const asio::ip::address_v6 v6(address.to_v6().to_bytes());  // without its scope
  return v6.is_v4_mapped() ? make_address_v4(asio::ip::v4_mapped, v6).to_string() : v6.to_string();
}

}  // namespace http_server_parts

class HttpServer::Listener {
 public:
  explicit Listener(const Settings& settings) : settings_(settings) {
    server_.client_timeout = settings.duration("client_timeout");
  }

  void run(HttpHandler& handler, const std::stop_token& stop,
           const std::function<void()>& on_overdue) {
    server_.handler = &handler;
    listen();
    const auto busy = asio::make_work_guard(server_.io);
    while (!stop.stop_requested()) {
      if (!is_accepting_) accept();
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
    is_accepting_ = true;
    acceptor_.async_accept(peer_, [this](ErrorCode error, Tcp::socket socket) {
      is_accepting_ = false;
      if (!error) admit(std::move(socket));
      if (server_.is_draining) return;
      if (!error) return accept();
      log_warning("cannot accept a connection", {{"error", error.message()}});
    });
  }

  void admit(Tcp::socket socket) {
    ErrorCode ignored;
    socket.set_option(Tcp::no_delay(true), ignored);
    socket.non_blocking(true, ignored);
    const bool has_room = server_.sessions.size() < max_connections_ || close_a_spare_connection();
    const auto session =
        std::make_shared<Session>(server_, std::move(socket), peer_text(peer_.address()));
    server_.sessions.insert(session);
    api_connections.set(static_cast<double>(server_.sessions.size()));
    if (!has_room) return session->refuse(Problem(503, "there are too many connections"));
    session->await_request(server_.client_timeout);
  }

  // So that idle and slow clients cannot keep others out.
  bool close_a_spare_connection() {
    std::shared_ptr<Session> first;
    for (const auto& session : server_.sessions) {
      const auto since = session->spare_since();
      if (since && (!first || since < first->spare_since())) first = session;
    }
    if (first) first->close();
    return first != nullptr;
  }

  // One pass over the deadlines is cheaper than a timer for each read and write.
  void run_and_sweep(std::optional<ServerClock::time_point> as_of = {}) {
    const auto now = ServerClock::now();  // before reading, so that our own delay is never blamed
    server_.io.run_for(kSweepInterval);
    for (const auto& session : std::vector(server_.sessions.begin(), server_.sessions.end())) {
      session->expire(as_of.value_or(now));
    }
  }

  const Settings& settings_;
  const std::size_t max_connections_ =
      static_cast<std::size_t>(settings_.integer("max_connections"));
  ServerState server_;
  Tcp::acceptor acceptor_{server_.io};
  Tcp::endpoint peer_;
  bool is_accepting_ = false;
};

HttpServer::HttpServer(Service& service)
    : listener_(std::make_unique<Listener>(service.settings())) {}

HttpServer::~HttpServer() = default;

void HttpServer::run(HttpHandler& handler, const std::stop_token& stop,
                     const std::function<void()>& on_overdue) {
  listener_->run(handler, stop, on_overdue);
}

}  // namespace edgelink
