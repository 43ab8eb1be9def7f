#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/edge_user.hpp"
#include "common/redis_address.hpp"
#include "nginx-module/backends/nginx.hpp"

namespace edgelink {

struct PostgresServer {
  // The name to resolve before connecting, because libpq would block on it. May be empty.
  std::string host_to_resolve;
  std::string label;
  std::int64_t address = 0;                                  // see postgres_address()
  std::vector<std::pair<std::string, std::string>> options;  // for libpq
  bool listed_as_replica = false;
};

struct RedisServer {
  RedisAddress address;
  ngx_ssl_t* tls = nullptr;
};

struct BackendConfig {
  std::vector<PostgresServer> postgres;
  std::optional<RedisServer> redis;
  std::vector<RedisServer> redis_replicas;
  std::int64_t postgres_timeout_ms = 400;
  std::int64_t redis_timeout_ms = 100;
  std::int64_t redis_ttl_ms = 24 * 3600 * 1000;
  std::int64_t poll_interval_ms = 100;
  // A preloaded link belongs to no location, so it gets the shortest edgelink_cache_ttl of any.
  std::int64_t preload_ttl_ms = 6 * 24 * 3600 * 1000;

  // Whether Redis takes records and the list of domains from this edge.
  bool may_refill_redis() const {
    return redis && edge_of_user(redis->address.credentials.user).empty();
  }
};

// One server for each host in a libpq connection string. Both functions throw
// std::invalid_argument, whose message never holds a secret.
std::vector<PostgresServer> parse_postgres_servers(const std::string& conninfo,
                                                   const std::string& password);
RedisServer parse_redis_server(ngx_conf_t* cf, std::string_view url);

}  // namespace edgelink
