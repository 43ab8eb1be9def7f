#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace edgelink {

struct RedisEndpoint {
  std::string host;  // a name, an address without brackets, or the path of a Unix socket
  std::uint16_t port = 0;

  bool operator==(const RedisEndpoint&) const = default;
  bool is_unix_socket() const { return host.starts_with('/'); }
  std::string text() const;
};

struct RedisCredentials {
  std::string user;
  std::string password;

  // The AUTH command for them; empty if there is no password.
  std::vector<std::string> auth_command() const;
};

// Where Redis is. Module and service take the same URLs:
//   redis://[user:password@]host[:port][/database]
//   redis+sentinel://[user:password@]host[:port],.../primary-name[/database]
//   redis+cluster://[user:password@]host[:port],...
//   unix://[user:password@]/path
// "rediss" in place of "redis" asks for verified TLS. Options follow a '?': password_file, db,
// ca_file, cert_file, key_file, tls_name, sentinel_user, sentinel_password, sentinel_password_file.
struct RedisAddress {
  enum class Topology { kSingle, kSentinel, kCluster };

  Topology topology = Topology::kSingle;
  std::vector<RedisEndpoint> endpoints;  // the server, the sentinels, or the cluster's seeds
  std::string primary_name;
  unsigned database = 0;
  RedisCredentials credentials;
  RedisCredentials sentinel_credentials;
  bool tls = false;
  std::string ca_file;  // empty: the system's roots
  std::string cert_file;
  std::string key_file;
  std::string tls_name;  // what every server's certificate must name; empty: the server's host
};

// Reads any password file. Throws std::invalid_argument, whose message never holds a secret.
RedisAddress parse_redis_address(std::string_view url);

}  // namespace edgelink
