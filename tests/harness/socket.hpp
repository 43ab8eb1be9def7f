#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace edgelink::test {

// A loopback port that no other test program on this machine is given while this one lives.
std::uint16_t free_port();

// `host` is an IPv4 or IPv6 address.
bool accepts_connections(std::uint16_t port, const std::string& host = "127.0.0.1");

// A raw TCP client, for what an HTTP client would refuse to send. Reads throw after kPatience.
class Socket {
 public:
  explicit Socket(std::uint16_t port, const std::string& host = "127.0.0.1");
  Socket(Socket&& other) noexcept;
  ~Socket();

  // False if the peer has closed.
  bool send(std::string_view bytes);
  // Up to and including `end`, or all that came if the peer closed first.
  std::string read_until(std::string_view end);
  std::string read_to_end();
  void finish_sending();
  void close();
  // Closes with RST.
  void reset();

 private:
  bool read_more();

  int descriptor_;
  std::string unread_;
};

// What the harness's own servers are built from. connect_to gives -1 on failure; listen_on throws.
int connect_to(const std::string& host, std::uint16_t port);
int listen_on(const std::string& host, std::uint16_t port);
bool send_all(int descriptor, std::string_view bytes);

}  // namespace edgelink::test
