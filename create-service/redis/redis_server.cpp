#include "create-service/redis/redis_server.hpp"

#include <fmt/format.h>
#include <hiredis/hiredis.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>
#include <future>
#include <new>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "common/text.hpp"
#include "create-service/base/backoff.hpp"
#include "create-service/base/words.hpp"

namespace edgelink {
namespace {

namespace asio = boost::asio;
using SocketAddress = asio::generic::stream_protocol::endpoint;

constexpr std::size_t kMaxRedisReplyBytes = 256 << 20;
constexpr std::size_t kMaxIdleRedisConnections = 64;
constexpr std::chrono::milliseconds kFirstRedisBackoff{100};
constexpr std::chrono::milliseconds kLongestRedisBackoff{2000};

// Errors about the server and not the command. READONLY comes from a primary that was demoted;
// connecting afresh follows a name that has moved to the new one.
bool means_server_cannot_serve(const RedisReply& reply) {
  std::string_view text = reply.text;
  return reply.is_error() &&
         is_one_of(take_word(text), "LOADING BUSY MASTERDOWN NOAUTH DENIED READONLY");
}

void require_loaded(int result, const std::string& what) {
  if (result == 1) return;
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  throw std::invalid_argument("cannot use Redis's " + what + ": " +
                              (reason != nullptr ? reason : ""));
}

std::vector<SocketAddress> addresses_of(const RedisEndpoint& endpoint, RedisDeadline deadline) {
  if (endpoint.is_unix_socket()) return {asio::local::stream_protocol::endpoint(endpoint.host)};
  // getaddrinfo has no deadline, so a slow look-up is left to end by itself.
  std::packaged_task look_up([endpoint] {
    asio::io_context loop;
    std::vector<SocketAddress> addresses;
    boost::system::error_code ignored;
    for (const auto& found :
         asio::ip::tcp::resolver(loop).resolve(endpoint.host, std::to_string(endpoint.port),
                                               asio::ip::tcp::resolver::numeric_service, ignored)) {
      addresses.emplace_back(found.endpoint());
    }
    return addresses;
  });
  auto result = look_up.get_future();
  std::thread(std::move(look_up)).detach();
  if (result.wait_until(deadline) != std::future_status::ready) {
    throw RedisUnavailable("timed out looking up its name");
  }
  return result.get();
}

std::string format_commands(const std::vector<RedisCommand>& commands) {
  std::string wire;
  for (const RedisCommand& command : commands) {
    wire += fmt::format("*{}\r\n", command.size());
    for (const std::string& argument : command) {
      wire += fmt::format("${}\r\n{}\r\n", argument.size(), argument);
    }
  }
  return wire;
}

}  // namespace

RedisTlsContext make_redis_tls_context(const RedisAddress& address) {
  if (!address.tls) return nullptr;
  RedisTlsContext context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  if (!context) throw std::bad_alloc();
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  if (address.ca_file.empty()) {
    require_loaded(SSL_CTX_set_default_verify_paths(context.get()), "system roots");
  } else {
    require_loaded(SSL_CTX_load_verify_file(context.get(), address.ca_file.c_str()),
                   "ca_file " + address.ca_file);
  }
  if (!address.cert_file.empty()) {
    require_loaded(SSL_CTX_use_certificate_chain_file(context.get(), address.cert_file.c_str()),
                   "cert_file " + address.cert_file);
    require_loaded(
        SSL_CTX_use_PrivateKey_file(context.get(), address.key_file.c_str(), SSL_FILETYPE_PEM),
        "key_file " + address.key_file);
  }
  if (!address.tls_name.empty()) {
    require_loaded(
        X509_VERIFY_PARAM_set1_host(SSL_CTX_get0_param(context.get()), address.tls_name.c_str(), 0),
        "tls_name");
  }
  return context;
}

// One connection that speaks Redis's protocol, over TCP, verified TLS or a Unix socket. Every step,
// the name's look-up included, ends by a deadline. Failures throw RedisUnavailable, and it must not
// be used after one: a late reply would answer the wrong command.
class RedisConnection {
 public:
  RedisConnection(const RedisEndpoint& endpoint, const RedisGreeting& greeting,
                  RedisDeadline deadline) try {
    if (!reader_) throw std::bad_alloc();
    connect(endpoint, deadline);
    if (greeting.tls) start_tls(greeting.tls.get(), endpoint.host, deadline);
    greet(greeting, deadline);
  } catch (const boost::system::system_error& error) {
    throw RedisUnavailable(error.code().message());
  }

  std::vector<RedisReply> exchange(const std::vector<RedisCommand>& commands,
                                   RedisDeadline deadline) {
    // Redis buffers its replies, so writing everything first cannot deadlock.
    const std::string wire = format_commands(commands);
    const auto write = [&, bytes = asio::buffer(wire)](auto done) {
      tls_ ? asio::async_write(*tls_, bytes, done) : asio::async_write(socket_, bytes, done);
    };
    run(write, deadline);
    std::vector<RedisReply> replies(commands.size());
    std::ranges::generate(replies, [&] { return read_reply(deadline); });
    return replies;
  }

  // False once the server has closed it, or has sent something unasked.
  bool is_reusable() {
    pollfd watched{.fd = socket_.native_handle(), .events = POLLIN};
    return reader_->pos == reader_->len && poll(&watched, 1, 0) == 0;
  }

 private:
  void connect(const RedisEndpoint& endpoint, RedisDeadline deadline) {
    const std::vector<SocketAddress> addresses = addresses_of(endpoint, deadline);
    if (addresses.empty()) throw RedisUnavailable("its name does not resolve");
    for (const SocketAddress& address : addresses) {
      // An address that swallows packets must leave time for the next.
      const bool is_last = &address == &addresses.back();
      const auto now = std::chrono::steady_clock::now();
      try {
        run([&](auto done) { socket_.async_connect(address, done); },
            is_last ? deadline : now + (deadline - now) / 2);
        break;
      } catch (const RedisUnavailable&) {
        if (is_last) throw;
      }
    }
    const int on = 1;
    const int idle_seconds = 30;
    setsockopt(socket_.native_handle(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(socket_.native_handle(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    setsockopt(socket_.native_handle(), IPPROTO_TCP, TCP_KEEPIDLE, &idle_seconds,
               sizeof idle_seconds);
  }

  void start_tls(SSL_CTX* context, const std::string& host, RedisDeadline deadline) {
    SSL_CTX_up_ref(context);
    asio::ssl::context shared(context);
    SSL* session = tls_.emplace(socket_, shared).native_handle();
    const char* tls_name = X509_VERIFY_PARAM_get0_host(SSL_CTX_get0_param(context), 0);
    const char* name = tls_name != nullptr ? tls_name : host.c_str();
    const bool is_address = X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), name) == 1;
    if (!is_address &&
        (SSL_set1_host(session, name) != 1 || SSL_set_tlsext_host_name(session, name) != 1)) {
      throw RedisUnavailable("TLS: its name cannot be verified");
    }
    run([&](auto done) { tls_->async_handshake(asio::ssl::stream_base::client, done); }, deadline);
  }

  void greet(const RedisGreeting& greeting, RedisDeadline deadline) {
    const auto ask = [&](const RedisCommand& command) { return exchange({command}, deadline)[0]; };
    if (const RedisCommand auth = greeting.credentials.auth_command(); !auth.empty()) {
      // The error's text may quote the password, so only its code is passed on.
      if (const RedisReply reply = ask(auth); reply.is_error()) {
        throw RedisUnavailable("it refused the user or password (" +
                               reply.text.substr(0, reply.text.find(' ')) + ")");
      }
    }
    if (greeting.database != 0) {
      const RedisReply reply = ask({"SELECT", std::to_string(greeting.database)});
      if (reply.is_error()) throw RedisUnavailable(reply.text);
    }
    if (!greeting.must_be_primary) return;
    // An ACL may forbid ROLE. A replica then gives itself away by refusing the first write.
    const RedisReply role = ask({"ROLE"});
    if (!role.elements.empty() && role.elements.front().text != "master") {
      throw RedisUnavailable("it is no longer the primary");
    }
  }

  RedisReply read_reply(RedisDeadline deadline) {
    for (std::size_t received = 0; received < kMaxRedisReplyBytes;) {
      void* reply = nullptr;
      if (redisReaderGetReply(reader_.get(), &reply) != REDIS_OK) {
        throw RedisUnavailable(std::string("it does not speak Redis's protocol: ") +
                               reader_->errstr);
      }
      if (reply != nullptr) {
        const std::unique_ptr<void, void (*)(void*)> owner(reply, freeReplyObject);
        return copy_reply(*static_cast<const redisReply*>(reply));
      }
      std::array<char, 16 * 1024> chunk;
      const auto read = [&, buffer = asio::buffer(chunk)](auto done) {
        tls_ ? tls_->async_read_some(buffer, done) : socket_.async_read_some(buffer, done);
      };
      const std::size_t size = run(read, deadline);
      if (redisReaderFeed(reader_.get(), chunk.data(), size) != REDIS_OK) throw std::bad_alloc();
      received += size;
    }
    throw RedisUnavailable("a reply is over 256 MiB");
  }

  // Asio's blocking calls take no deadline, so each step is started and then run on a private loop.
  template <typename Start>
  std::size_t run(Start start, RedisDeadline deadline) {
    std::optional<boost::system::error_code> outcome;
    std::size_t size = 0;
    start([&](boost::system::error_code error, std::size_t bytes = 0) {
      outcome = error;
      size = bytes;
    });
    loop_.restart();
    loop_.run_until(deadline);
    loop_.poll();  // If only this thread was late, the outcome is there by now.
    if (outcome && !*outcome) return size;
    std::string cause = outcome ? outcome->message() : "timed out";
    if (outcome == asio::error::eof) cause = "it closed the connection";
    if (const long verdict = tls_ ? SSL_get_verify_result(tls_->native_handle()) : X509_V_OK;
        verdict != X509_V_OK) {
      cause = std::string("TLS: ") + X509_verify_cert_error_string(verdict);
    }
    boost::system::error_code ignored;
    std::ignore = socket_.close(ignored);
    loop_.run();
    throw RedisUnavailable(cause);
  }

  asio::io_context loop_{1};
  asio::generic::stream_protocol::socket socket_{loop_};
  std::optional<asio::ssl::stream<decltype(socket_)&>> tls_;
  std::unique_ptr<redisReader, void (*)(redisReader*)> reader_{redisReaderCreate(),
                                                               redisReaderFree};
};

RedisServer::RedisServer(RedisEndpoint endpoint, RedisGreeting greeting)
    : endpoint_(std::move(endpoint)), greeting_(std::move(greeting)) {}

RedisServer::~RedisServer() = default;

std::vector<RedisReply> RedisServer::exchange(const std::vector<RedisCommand>& commands,
                                              Redis::Timeout timeout) {
  const RedisDeadline deadline = std::chrono::steady_clock::now() + timeout;
  std::unique_ptr<RedisConnection> connection;
  std::unique_lock lock(mutex_);
  if (failures_ > 0) {
    if (std::chrono::steady_clock::now() < next_try_) throw failure(last_failure_);
    next_try_ = deadline;  // Only this caller tries the server, and the others are refused.
  }
  if (!idle_.empty()) {
    connection = std::move(idle_.back());
    idle_.pop_back();
  }
  lock.unlock();
  try {
    if (!connection || !connection->is_reusable()) {
      connection = std::make_unique<RedisConnection>(endpoint_, greeting_, deadline);
    }
    std::vector<RedisReply> replies = connection->exchange(commands, deadline);
    const auto refusal = std::ranges::find_if(replies, means_server_cannot_serve);
    if (refusal != replies.end()) throw RedisUnavailable(refusal->text);
    lock.lock();
    failures_ = 0;
    if (idle_.size() < kMaxIdleRedisConnections) idle_.push_back(std::move(connection));
    return replies;
  } catch (const RedisUnavailable& error) {
    lock.lock();
    idle_.clear();
    last_failure_ = error.what();
    failures_ = std::min(failures_ + 1, 100);
    next_try_ = std::chrono::steady_clock::now() +
                jittered_backoff(failures_, kFirstRedisBackoff, kLongestRedisBackoff);
    throw failure(last_failure_);
  }
}

}  // namespace edgelink
