#pragma once

#include <openssl/types.h>

#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "create-service/redis/redis.hpp"

namespace edgelink {

class RedisConnection;

using RedisDeadline = std::chrono::steady_clock::time_point;
using RedisTlsContext = std::shared_ptr<SSL_CTX>;

// Null if the address asks for no TLS. Throws std::invalid_argument for a file that it cannot use.
RedisTlsContext make_redis_tls_context(const RedisAddress& address);

// What a new connection does before its first command.
struct RedisGreeting {
  RedisTlsContext tls;
  RedisCredentials credentials;
  unsigned database = 0;
  bool must_be_primary = false;
};

// One server's idle connections and its circuit breaker. Thread-safe.
class RedisServer {
 public:
  RedisServer(RedisEndpoint endpoint, RedisGreeting greeting);
  ~RedisServer();

  const RedisEndpoint& endpoint() const { return endpoint_; }

  // Throws RedisUnavailable, also for replies which say that the server cannot serve now.
  std::vector<RedisReply> exchange(const std::vector<RedisCommand>& commands,
                                   Redis::Timeout timeout);

  // An error that names this server.
  RedisUnavailable failure(const std::string& cause) const {
    return RedisUnavailable("Redis at " + endpoint_.text() + ": " + cause);
  }

 private:
  const RedisEndpoint endpoint_;
  const RedisGreeting greeting_;

  std::mutex mutex_;
  std::vector<std::unique_ptr<RedisConnection>> idle_;
  int failures_ = 0;
  RedisDeadline next_try_;
  std::string last_failure_;
};

}  // namespace edgelink
