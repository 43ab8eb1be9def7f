#pragma once

#include <openssl/types.h>

#include <chrono>
#include <memory>
#include <span>
#include <vector>

#include "common/redis_address.hpp"
#include "create-service/redis/redis_command.hpp"

struct redisReader;

namespace edgelink {

using RedisDeadline = std::chrono::steady_clock::time_point;
using RedisTlsContext = std::shared_ptr<SSL_CTX>;

// Null if the address asks for no TLS. Throws std::invalid_argument for a file that it cannot use.
RedisTlsContext make_redis_tls_context(const RedisAddress& address);

// One connection that speaks Redis's protocol, over TCP, verified TLS or a Unix socket. Every step,
// the name's look-up included, ends by a deadline. Failures throw RedisUnavailable, and it must not
// be used after one: a late reply would answer the wrong command.
class RedisConnection {
 public:
  // `tls` may be null.
  RedisConnection(const RedisEndpoint& endpoint, SSL_CTX* tls, RedisDeadline deadline);
  ~RedisConnection();

  std::vector<RedisReply> exchange(std::span<const RedisCommand* const> commands,
                                   RedisDeadline deadline);
  RedisReply exchange(const RedisCommand& command, RedisDeadline deadline);

  // False once the server has closed it, or has sent something unasked.
  bool is_reusable() const;

 private:
  class Stream;

  RedisReply read_reply(RedisDeadline deadline);

  std::unique_ptr<Stream> stream_;
  std::unique_ptr<redisReader, void (*)(redisReader*)> reader_;
};

}  // namespace edgelink
