#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "create-service/redis/redis_command.hpp"
#include "create-service/redis/redis_socket.hpp"
#include "create-service/redis/redis_tls.hpp"

struct redisReader;

namespace edgelink {

// One connection that speaks Redis's protocol. It must not be used again after it has thrown:
// a late reply would answer the wrong command.
class RedisConnection {
 public:
  // `tls` may be null.
  RedisConnection(const RedisEndpoint& endpoint, SSL_CTX* tls, RedisDeadline deadline);

  std::vector<RedisReply> exchange(std::span<const RedisCommand* const> commands,
                                   RedisDeadline deadline);
  RedisReply exchange(const RedisCommand& command, RedisDeadline deadline);

  bool is_reusable() const;

 private:
  RedisReply read_reply(RedisDeadline deadline);

  RedisSocket socket_;
  std::optional<RedisTls> tls_;
  std::unique_ptr<redisReader, void (*)(redisReader*)> reader_;
};

}  // namespace edgelink
