#include "create-service/redis/redis_socket.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <future>
#include <memory>
#include <string>
#include <system_error>
#include <thread>

#include "create-service/redis/redis_command.hpp"

namespace edgelink {
namespace {

using AddressList = std::shared_ptr<addrinfo>;

[[noreturn]] void throw_socket_error(int error) {
  throw RedisUnavailable(std::generic_category().message(error));
}

AddressList look_up_addresses(const RedisEndpoint& endpoint, int flags) {
  const addrinfo hints{.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const std::string port = std::to_string(endpoint.port);
  if (getaddrinfo(endpoint.host.c_str(), port.c_str(), &hints, &found) != 0) return nullptr;
  return {found, freeaddrinfo};
}

AddressList resolve_endpoint(const RedisEndpoint& endpoint, RedisDeadline deadline) {
  if (AddressList numeric = look_up_addresses(endpoint, AI_NUMERICHOST)) return numeric;
  // getaddrinfo has no deadline, so a slow look-up is left to end by itself.
  std::packaged_task<AddressList()> task([endpoint] { return look_up_addresses(endpoint, 0); });
  std::future<AddressList> result = task.get_future();
  std::thread(std::move(task)).detach();
  if (result.wait_until(deadline) != std::future_status::ready) {
    throw RedisUnavailable("timed out looking up its name");
  }
  AddressList addresses = result.get();
  if (!addresses) throw RedisUnavailable("its name does not resolve");
  return addresses;
}

}  // namespace

void RedisSocket::Descriptor::reset(int number) {
  if (number_ >= 0) close(number_);
  number_ = number;
}

RedisSocket::RedisSocket(const RedisEndpoint& endpoint, RedisDeadline deadline) {
  if (!endpoint.is_unix_socket()) {
    connect_to_host(endpoint, deadline);
    return;
  }
  sockaddr_un address{.sun_family = AF_UNIX};
  if (endpoint.host.size() >= sizeof address.sun_path) throw_socket_error(ENAMETOOLONG);
  endpoint.host.copy(address.sun_path, endpoint.host.size());
  connect_to(reinterpret_cast<const sockaddr*>(&address), sizeof address, deadline);
}

void RedisSocket::connect_to_host(const RedisEndpoint& endpoint, RedisDeadline deadline) {
  const AddressList addresses = resolve_endpoint(endpoint, deadline);
  for (const addrinfo* address = addresses.get();; address = address->ai_next) {
    // An address that swallows packets must leave time for the next.
    const auto now = std::chrono::steady_clock::now();
    try {
      connect_to(address->ai_addr, address->ai_addrlen,
                 address->ai_next != nullptr ? now + (deadline - now) / 2 : deadline);
      break;
    } catch (const RedisUnavailable&) {
      if (address->ai_next == nullptr) throw;
    }
  }
  const int on = 1;
  const int idle_seconds = 30;
  setsockopt(descriptor_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(descriptor_.get(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  setsockopt(descriptor_.get(), IPPROTO_TCP, TCP_KEEPIDLE, &idle_seconds, sizeof idle_seconds);
}

void RedisSocket::connect_to(const sockaddr* address, std::size_t size, RedisDeadline deadline) {
  descriptor_.reset(socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (descriptor_.get() < 0) throw_socket_error(errno);
  if (connect(descriptor_.get(), address, static_cast<socklen_t>(size)) == 0) return;
  if (errno != EINPROGRESS) throw_socket_error(errno);
  await(POLLOUT, deadline);
  int error = 0;
  socklen_t error_size = sizeof error;
  getsockopt(descriptor_.get(), SOL_SOCKET, SO_ERROR, &error, &error_size);
  if (error != 0) throw_socket_error(error);
}

void RedisSocket::await(short events, RedisDeadline deadline) const {
  while (true) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    pollfd watched{.fd = descriptor_.get(), .events = events};
    const int ready = poll(&watched, 1, static_cast<int>(std::max<long>(left.count(), 0)));
    if (ready > 0) return;
    if (ready == 0) throw RedisUnavailable("timed out");
    if (errno != EINTR) throw_socket_error(errno);
  }
}

void RedisSocket::write(std::string_view bytes, RedisDeadline deadline) {
  while (!bytes.empty()) {
    const ssize_t sent = send(descriptor_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(sent));
    } else if (errno == EAGAIN) {
      await(POLLOUT, deadline);
    } else if (errno != EINTR) {
      throw_socket_error(errno);
    }
  }
}

std::size_t RedisSocket::read(std::span<char> buffer, RedisDeadline deadline) {
  while (true) {
    await(POLLIN, deadline);
    const ssize_t received = recv(descriptor_.get(), buffer.data(), buffer.size(), 0);
    if (received > 0) return static_cast<std::size_t>(received);
    if (received == 0) throw RedisUnavailable("it closed the connection");
    if (errno != EAGAIN && errno != EINTR) throw_socket_error(errno);
  }
}

bool RedisSocket::is_quiet() const {
  pollfd watched{.fd = descriptor_.get(), .events = POLLIN};
  return poll(&watched, 1, 0) == 0;
}

}  // namespace edgelink
