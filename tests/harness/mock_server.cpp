#include "tests/harness/mock_server.hpp"

#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <mutex>
#include <set>
#include <stdexcept>
#include <thread>

#include "common/text.hpp"
#include "tests/harness/socket.hpp"

namespace edgelink::test {
namespace {

// One accepted connection, with or without TLS.
class MockConnection {
 public:
  MockConnection(int descriptor, SSL_CTX* context)
      : descriptor_(descriptor), tls_(context != nullptr ? SSL_new(context) : nullptr, SSL_free) {
    if (!tls_) return;
    SSL_set_fd(tls_.get(), descriptor);
    SSL_set_accept_state(tls_.get());
  }

  // Nothing once the client has gone. Bodies need a Content-Length.
  std::optional<Request> read_request() {
    while (unread_.find("\r\n\r\n") == std::string::npos) {
      if (!read_more()) return std::nullopt;
    }
    const std::string head = take(unread_.find("\r\n\r\n") + 4);
    std::string_view rest = trimmed(head);
    Request request;
    request.method = take_until(rest, ' ');
    request.path = take_until(rest, ' ');
    take_until(rest, '\n');
    while (!rest.empty()) {
      const std::string_view name = take_until(rest, ':');
      request.headers.emplace_back(name, trimmed(take_until(rest, '\n')));
    }
    if (request.header("Expect") == "100-continue") write("HTTP/1.1 100 Continue\r\n\r\n");
    const auto length = parse_number<std::size_t>(request.header("Content-Length")).value_or(0);
    while (unread_.size() < length) {
      if (!read_more()) return std::nullopt;
    }
    request.body = take(length);
    return request;
  }

  void answer(const Request& request, const Response& response) {
    std::string text = "HTTP/1.1 " + std::to_string(response.status) + " Mock\r\n";
    for (const auto& [name, value] : response.headers) {
      text.append(name).append(": ").append(value).append("\r\n");
    }
    if (!response.has_header("Content-Length")) {
      text += "Content-Length: " + std::to_string(response.body.size()) + "\r\n";
    }
    write(text + "\r\n" + (request.method == "HEAD" ? "" : response.body));
  }

 private:
  bool read_more() {
    char buffer[16384];
    const ssize_t size = tls_ ? SSL_read(tls_.get(), buffer, sizeof buffer)
                              : read(descriptor_, buffer, sizeof buffer);
    if (size > 0) unread_.append(buffer, static_cast<std::size_t>(size));
    return size > 0;
  }

  void write(const std::string& bytes) {
    if (tls_) {
      SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size()));
    } else {
      send_all(descriptor_, bytes);
    }
  }

  std::string take(std::size_t size) {
    std::string head = unread_.substr(0, size);
    unread_.erase(0, size);
    return head;
  }

  int descriptor_;
  std::unique_ptr<SSL, decltype(&SSL_free)> tls_;
  std::string unread_;
};

}  // namespace

struct MockServer::State {
  std::uint16_t port = free_port();
  int listener = listen_on("127.0.0.1", port);
  std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> tls{nullptr, SSL_CTX_free};
  std::thread acceptor;
  std::vector<std::thread> threads;

  std::mutex handling;  // guards the handler, which may itself call requests()
  Handler handler;

  std::mutex mutex;
  std::set<int> clients;
  std::vector<Request> requests;

  void accept_clients() {
    for (int client = 0; (client = accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
      const std::lock_guard lock(mutex);
      clients.insert(client);
      threads.emplace_back([this, client] { serve(client); });
    }
  }

  void serve(int client) {
    MockConnection connection(client, tls.get());
    while (const std::optional<Request> request = connection.read_request()) {
      const Response response = handle(*request);
      if (response.status == kHangUp) break;
      if (response.status != kNeverAnswer) connection.answer(*request, response);
      if (ascii_lower(request->header("Connection")) == "close" && response.status > 0) break;
    }
    const std::lock_guard lock(mutex);
    clients.erase(client);
    shutdown(client, SHUT_RDWR);
    close(client);
  }

  Response handle(const Request& request) {
    const std::lock_guard one_at_a_time(handling);
    Response response = handler ? handler(request) : Response{.status = 200};
    const std::lock_guard lock(mutex);
    requests.push_back(request);
    return response;
  }
};

MockServer::MockServer(Handler handler, const std::optional<Certificate>& tls)
    : state_(std::make_unique<State>()) {
  std::signal(SIGPIPE, SIG_IGN);
  state_->handler = std::move(handler);
  if (tls) {
    state_->tls.reset(SSL_CTX_new(TLS_server_method()));
    if (SSL_CTX_use_certificate_chain_file(state_->tls.get(), tls->cert_file.c_str()) != 1 ||
        SSL_CTX_use_PrivateKey_file(state_->tls.get(), tls->key_file.c_str(), SSL_FILETYPE_PEM) !=
            1) {
      throw std::runtime_error("cannot load " + tls->cert_file);
    }
  }
  state_->acceptor = std::thread([this] { state_->accept_clients(); });
}

MockServer::~MockServer() {
  shutdown(state_->listener, SHUT_RDWR);
  state_->acceptor.join();
  close(state_->listener);
  {
    const std::lock_guard lock(state_->mutex);
    for (const int client : state_->clients) {
      shutdown(client, SHUT_RDWR);
    }
  }
  for (std::thread& thread : state_->threads) {
    thread.join();
  }
}

std::uint16_t MockServer::port() const {
  return state_->port;
}

std::string MockServer::url(const std::string& path) const {
  return loopback_url(port(), state_->tls ? "https" : "http") + path;
}

void MockServer::set_handler(Handler handler) {
  const std::lock_guard lock(state_->handling);
  state_->handler = std::move(handler);
}

std::vector<Request> MockServer::requests() const {
  const std::lock_guard lock(state_->mutex);
  return state_->requests;
}

}  // namespace edgelink::test
