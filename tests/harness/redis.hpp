#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tests/harness/certificates.hpp"
#include "tests/harness/server.hpp"

namespace edgelink::test {

struct RedisValue {
  std::string text;  // a string, a status, an error, or an integer's digits
  long long integer = 0;
  std::vector<RedisValue> elements;
  bool is_nil = false;
  bool is_error = false;
};

struct RedisOptions {
  std::string settings;  // lines for redis.conf
  std::string password;
  std::string user;  // with a password: an ACL user, and the default user is locked out of TCP
  std::optional<Certificate> tls;  // port() then speaks only TLS
  bool ipv6 = false;               // listen on ::1 instead of 127.0.0.1
  bool sentinel = false;           // run as a sentinel
};

// A private Redis with the volatile-lru policy. It saves nothing unless sent SAVE.
class Redis : public Server {
 public:
  explicit Redis(RedisOptions options = {});

  // Each has the credentials, and for TLS the CA file.
  std::string url() const;
  std::string unix_url() const;
  std::string socket_path() const;
  const RedisOptions& options() const { return options_; }

  // Sent over the Unix socket, authenticated. An error reply is returned; no reply throws.
  RedisValue command(const Arguments& arguments) const;
  // One field of INFO ALL, such as "role" or "cmdstat_get"; "" if there is none.
  std::string info(const std::string& field) const;
  // How often a command, in lower case, has been run.
  long long calls(const std::string& command_name) const;

  void start();
  void stop();
  // Comes back with the last snapshot, or empty if there is none.
  void restart();
  void save_snapshot() const;
  // Returns once it is in sync.
  void replicate(const Redis& primary) const;

 private:
  RedisOptions options_;
};

// "redis://" + host and port: for a Relay's port, or one that nothing listens on.
std::string redis_url_for(std::uint16_t port);

// A URL for several nodes that share `options`. `topology` is "", "+sentinel" or "+cluster".
std::string redis_url(const RedisOptions& options, const std::string& topology,
                      const std::vector<std::uint16_t>& ports, const std::string& path = {});

}  // namespace edgelink::test
