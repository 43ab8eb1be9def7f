#pragma once

#include <memory>

#include "nginx-module/backends/redis_connection.hpp"

namespace edgelink {

// Redis in any topology: sends each command to the server that holds its key.
class RedisClient {
 public:
  virtual ~RedisClient() = default;

  // As RedisConnection::send().
  virtual bool send(RedisCommand command, RedisCallback done) = 0;
  // Whether every key has a server that answers.
  virtual bool is_ready() const noexcept = 0;
  // Not ready, but nothing has failed yet.
  virtual bool is_on_first_attempt() const noexcept = 0;
};

std::unique_ptr<RedisClient> make_redis_client(const RedisContext& context);

}  // namespace edgelink
