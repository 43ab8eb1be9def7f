#include "tests/harness/socket.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <random>
#include <stdexcept>
#include <utility>

#include "tests/harness/wait.hpp"

namespace edgelink::test {
namespace {

// Below the ports that the kernel hands to clients.
constexpr std::uint16_t kFirstPort = 12000;
constexpr std::uint16_t kLastPort = 32000;

// `attach` is connect or bind.
int open_socket(const std::string& host, std::uint16_t port, decltype(&connect) attach) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
  addrinfo* address = nullptr;
  if (getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &address) != 0) return -1;
  const int descriptor = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int on = 1;
  setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const bool attached = attach(descriptor, address->ai_addr, address->ai_addrlen) == 0;
  freeaddrinfo(address);
  if (attached) return descriptor;
  close(descriptor);
  return -1;
}

// An abstract socket's name is a machine-wide lock that ends with its owner.
bool claim_port(std::uint16_t port) {
  sockaddr_un name{.sun_family = AF_UNIX};
  std::snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "edgelink-test-port-%d", port);
  const int claim = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (bind(claim, reinterpret_cast<const sockaddr*>(&name), sizeof name) == 0) return true;
  close(claim);
  return false;
}

}  // namespace

int connect_to(const std::string& host, std::uint16_t port) {
  return open_socket(host, port, connect);
}

int listen_on(const std::string& host, std::uint16_t port) {
  const int descriptor = open_socket(host, port, bind);
  if (descriptor >= 0 && listen(descriptor, SOMAXCONN) == 0) return descriptor;
  throw std::runtime_error("cannot listen on " + host + " port " + std::to_string(port));
}

bool send_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(descriptor, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent <= 0) return false;
    bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
  return true;
}

std::uint16_t free_port() {
  std::random_device random;
  for (int attempt = 0; attempt < 1000; ++attempt) {
    const auto port = std::uniform_int_distribution<std::uint16_t>(kFirstPort, kLastPort)(random);
    if (!claim_port(port)) continue;
    const int trial = open_socket("127.0.0.1", port, bind);
    if (trial >= 0 && close(trial) == 0) return port;
  }
  throw std::runtime_error("no free port");
}

bool accepts_connections(std::uint16_t port, const std::string& host) {
  const int descriptor = connect_to(host, port);
  return descriptor >= 0 && close(descriptor) == 0;
}

Socket::Socket(std::uint16_t port, const std::string& host) : descriptor_(connect_to(host, port)) {
  if (descriptor_ < 0) throw std::runtime_error("cannot connect to port " + std::to_string(port));
}

Socket::Socket(Socket&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), unread_(std::move(other.unread_)) {}

Socket::~Socket() {
  close();
}

bool Socket::send(std::string_view bytes) {
  return send_all(descriptor_, bytes);
}

bool Socket::read_more() {
  pollfd readable{.fd = descriptor_, .events = POLLIN};
  if (poll(&readable, 1, static_cast<int>(kPatience.count())) == 0) {
    throw std::runtime_error("the peer neither sent nor closed after: " + unread_);
  }
  char buffer[16384];
  const ssize_t size = read(descriptor_, buffer, sizeof buffer);
  if (size > 0) unread_.append(buffer, static_cast<std::size_t>(size));
  return size > 0;
}

std::string Socket::read_until(std::string_view end) {
  while (unread_.find(end) == std::string::npos) {
    if (!read_more()) return std::exchange(unread_, {});
  }
  std::string head = unread_.substr(0, unread_.find(end) + end.size());
  unread_.erase(0, head.size());
  return head;
}

std::string Socket::read_to_end() {
  while (read_more()) {
    continue;
  }
  return std::exchange(unread_, {});
}

void Socket::finish_sending() {
  shutdown(descriptor_, SHUT_WR);
}

void Socket::close() {
  if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
}

void Socket::reset() {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  setsockopt(descriptor_, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  close();
}

}  // namespace edgelink::test
