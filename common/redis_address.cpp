#include "common/redis_address.hpp"

#include <stdexcept>

#include "common/text.hpp"

namespace edgelink {
namespace {

using Topology = RedisAddress::Topology;

[[noreturn]] void refuse_url(const std::string& reason) {
  throw std::invalid_argument("bad Redis URL: " + reason);
}

void read_scheme(std::string_view scheme, RedisAddress& address) {
  const std::string_view protocol = take_until(scheme, '+');
  address.tls = protocol == "rediss";
  if (scheme == "sentinel") address.topology = Topology::kSentinel;
  if (scheme == "cluster") address.topology = Topology::kCluster;
  if ((protocol != "redis" && !address.tls) ||
      (!scheme.empty() && address.topology == Topology::kSingle)) {
    refuse_url(
        "it must start with redis://, rediss://, redis+sentinel://, redis+cluster:// or unix://");
  }
}

RedisEndpoint read_endpoint(std::string_view text, std::uint16_t default_port) {
  RedisEndpoint endpoint{.port = default_port};
  if (text.starts_with('[')) {
    if (text.find(']') == std::string_view::npos) refuse_url("an IPv6 address lacks its ']'");
    endpoint.host = take_until(text, ']').substr(1);
    if (!take_until(text, ':').empty()) refuse_url("only a port may follow an IPv6 address");
  } else {
    endpoint.host = take_until(text, ':');
  }
  if (endpoint.host.empty()) refuse_url("a host is missing");
  if (!text.empty()) {
    endpoint.port = parse_number<std::uint16_t>(text).value_or(0);
    if (endpoint.port == 0) {
      refuse_url("a port must be from 1 to 65535 (percent-encode / ? and @ in a password)");
    }
  }
  return endpoint;
}

unsigned read_database(std::string_view text) {
  const auto database = parse_number<unsigned>(text);
  if (!database) refuse_url("the database must be a number");
  return *database;
}

// OpenSSL would take a leading dot to mean any subdomain.
std::string read_host_name(const std::string& text) {
  if (text.size() > 253 || text.starts_with('.') || percent_encoded(text) != text ||
      text.find_first_not_of("0123456789.") == std::string::npos) {
    refuse_url("tls_name must be a host name, such as cache.example.net");
  }
  return text;
}

void read_option(std::string_view name, const std::string& value, RedisAddress& address) {
  if (name == "password_file") {
    address.credentials.password = read_secret_file(value);
  } else if (name == "sentinel_user") {
    address.sentinel_credentials.user = value;
  } else if (name == "sentinel_password") {
    address.sentinel_credentials.password = value;
  } else if (name == "sentinel_password_file") {
    address.sentinel_credentials.password = read_secret_file(value);
  } else if (name == "db") {
    address.database = read_database(value);
  } else if (name == "ca_file") {
    address.ca_file = value;
  } else if (name == "cert_file") {
    address.cert_file = value;
  } else if (name == "key_file") {
    address.key_file = value;
  } else if (name == "tls_name") {
    address.tls_name = read_host_name(value);
  } else {
    refuse_url(
        "an option is not one of password_file, db, ca_file, cert_file, key_file, tls_name, "
        "sentinel_user, sentinel_password and sentinel_password_file");
  }
}

void read_hosts_and_path(std::string_view hosts, std::string_view path, RedisAddress& address) {
  const bool sentinel = address.topology == Topology::kSentinel;
  do {
    address.endpoints.push_back(read_endpoint(take_until(hosts, ','), sentinel ? 26379 : 6379));
  } while (!hosts.empty());
  if (sentinel) address.primary_name = percent_decoded(take_until(path, '/'));
  if (!path.empty()) address.database = read_database(path);
}

void check_consistent(const RedisAddress& address) {
  if (!address.credentials.user.empty() && address.credentials.password.empty()) {
    refuse_url("a user needs a password; for a password alone, write redis://:password@host");
  }
  if (address.topology == Topology::kSingle && address.endpoints.size() > 1) {
    refuse_url("several hosts need redis+sentinel:// or redis+cluster://");
  }
  if (address.topology == Topology::kSentinel && address.primary_name.empty()) {
    refuse_url("Sentinel needs the primary's name, as in redis+sentinel://host/name");
  }
  if (address.topology == Topology::kCluster && address.database != 0) {
    refuse_url("a cluster has only database 0");
  }
  if (!address.tls &&
      !(address.ca_file.empty() && address.cert_file.empty() && address.tls_name.empty())) {
    refuse_url("ca_file, cert_file and tls_name need rediss://");
  }
  if (address.cert_file.empty() != address.key_file.empty()) {
    refuse_url("cert_file and key_file go together");
  }
}

}  // namespace

std::string RedisEndpoint::text() const {
  if (is_unix_socket()) return host;
  const bool ipv6 = host.find(':') != std::string::npos;
  return (ipv6 ? "[" + host + "]" : host) + ":" + std::to_string(port);
}

std::vector<std::string> RedisCredentials::auth_command() const {
  if (password.empty()) return {};
  if (user.empty()) return {"AUTH", password};
  return {"AUTH", user, password};
}

RedisAddress parse_redis_address(std::string_view url) {
  RedisAddress address;
  const std::string_view scheme = take_until(url, ':');
  const bool unix_socket = scheme == "unix";
  if (!unix_socket) read_scheme(scheme, address);
  if (!url.starts_with("//")) refuse_url("\"://\" must follow the scheme");
  url.remove_prefix(2);

  std::string_view path = take_until(url, '?');
  std::string_view hosts = take_until(path, '/');
  if (const std::size_t at = hosts.rfind('@'); at != std::string_view::npos) {
    std::string_view credentials = hosts.substr(0, at);
    address.credentials.user = percent_decoded(take_until(credentials, ':'));
    address.credentials.password = percent_decoded(credentials);
    hosts.remove_prefix(at + 1);
  }
  if (!unix_socket) {
    read_hosts_and_path(hosts, path, address);
  } else if (hosts.empty() && !path.empty()) {
    address.endpoints.push_back({.host = '/' + percent_decoded(path)});
  } else {
    refuse_url("a socket's path must be absolute, as in unix:///run/redis.sock");
  }
  while (!url.empty()) {
    std::string_view option = take_until(url, '&');
    const std::string_view name = take_until(option, '=');
    read_option(name, percent_decoded(option), address);
  }
  check_consistent(address);
  return address;
}

}  // namespace edgelink
