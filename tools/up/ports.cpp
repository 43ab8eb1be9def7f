#include "tools/up/ports.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <stdexcept>
#include <string>
#include <system_error>

namespace edgelink {
namespace {

struct PortTrial {
  int error = 0;
  std::uint16_t local_port = 0;
};

// `attach` is bind or connect.
PortTrial try_loopback_port(std::uint16_t port, decltype(&connect) attach) {
  sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int on = 1;
  setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  const int error = attach(descriptor, generic, size) == 0 ? 0 : errno;
  getsockname(descriptor, generic, &size);
  close(descriptor);
  return {.error = error, .local_port = ntohs(address.sin_port)};
}

}  // namespace

void require_free_port(std::uint16_t port, std::string_view option) {
  const int error = try_loopback_port(port, bind).error;
  if (error == 0) return;
  const std::string cause = error == EADDRINUSE
                                ? "is taken"
                                : "cannot be used (" + std::string(std::strerror(error)) + ")";
  throw std::runtime_error("port " + std::to_string(port) + " " + cause + "; choose another with " +
                           std::string(option));
}

std::uint16_t any_free_port() {
  const PortTrial trial = try_loopback_port(0, bind);
  if (trial.error == 0) return trial.local_port;
  throw std::system_error(trial.error, std::generic_category(), "cannot listen on loopback");
}

bool port_is_listening(std::uint16_t port) {
  const PortTrial trial = try_loopback_port(port, connect);
  // The kernel may pick `port` as this socket's own. It then connects to itself, with no listener.
  return trial.error == 0 && trial.local_port != port;
}

}  // namespace edgelink
