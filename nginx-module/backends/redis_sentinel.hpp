#pragma once

#include <deque>
#include <memory>

#include "nginx-module/backends/redis_client.hpp"

namespace edgelink {

// Follows whichever primary the sentinels name.
class RedisSentinel final : public RedisClient {
 public:
  explicit RedisSentinel(const RedisContext& context);

  bool send(RedisCommand command, RedisCallback done) override {
    return primary_ && primary_->send(command, std::move(done));
  }
  bool is_ready() const noexcept override { return primary_ && primary_->is_ready(); }
  bool is_on_first_attempt() const noexcept override;

 private:
  void ask_for_primary();
  void on_primary_named(const redisReply* reply);

  const RedisContext context_;
  FaultLog faults_{"Sentinel"};
  std::deque<RedisConnection> sentinels_;
  std::size_t current_ = 0;
  std::unique_ptr<RedisConnection> primary_;
  Timer refresh_{[this] { ask_for_primary(); }};
};

}  // namespace edgelink
