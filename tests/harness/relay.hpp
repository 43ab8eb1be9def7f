#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace edgelink::test {

// Stands between a client and a loopback server, to make the network misbehave.
//   Relay relay(postgres.port());  Edge edge({.postgres = conninfo_for(relay.port())});
class Relay {
 public:
  // Port 0 takes a free one.
  explicit Relay(std::uint16_t server_port, const std::string& listen_host = "127.0.0.1",
                 std::uint16_t listen_port = 0);
  ~Relay();

  std::uint16_t port() const;

  // Keeps back what the server sends. With `containing`, only on a connection whose server sends
  // those bytes, from that read on.
  void hold_replies(const std::string& containing = {});
  // Keeps back both directions, like a network that drops every packet.
  void hold_everything();
  // Closes every connection, and refuses new ones.
  void cut();
  // Undoes any of the above, and delivers what was kept back.
  void resume();
  // Makes every round trip that much longer.
  void delay_replies(std::chrono::milliseconds delay);
  // Where new connections go.
  void point_to(std::uint16_t server_port);

  std::size_t held_reply_bytes() const;
  std::size_t connections_accepted() const;
  std::size_t connections_open() const;
  // What clients have sent (the first 16 MiB), to count lookups in.
  std::string sent_by_clients() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace edgelink::test
