#pragma once

#include <hiredis/hiredis.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "nginx-module/backends/backend_config.hpp"
#include "nginx-module/backends/stream.hpp"

namespace edgelink {

using RedisCommand = std::span<const std::string_view>;
// The reply is null if none came, and lasts only for the call.
using RedisCallback = std::function<void(const redisReply* reply)>;

inline std::string_view text_of(const redisReply& reply) noexcept {
  return {reply.str, reply.len};
}

inline bool is_success(const redisReply* reply) noexcept {
  return reply != nullptr && reply->type != REDIS_REPLY_ERROR;
}

struct RedisContext {
  EventLoop& loop;
  const RedisServer& server;
  std::int64_t timeout_ms;
};

// One pipelined connection, which keeps itself connected. When a reply is late it is closed, so
// that no reply can be taken for another command's.
class RedisConnection final : public Stream {
 public:
  enum class Role { kAnyServer, kPrimary, kSentinel };

  static constexpr std::size_t kMaxPending = 8192;
  static constexpr std::size_t kMaxBufferedBytes = 8 << 20;

  RedisConnection(const RedisContext& context, RedisEndpoint endpoint, Role role);
  virtual ~RedisConnection();

  bool is_ready() const noexcept { return breaker_.is_closed(); }
  bool is_on_first_attempt() const noexcept { return !is_ready() && breaker_.failures() == 0; }

  // False if the breaker is open or the queue is full. Otherwise `done`, which may be empty, is
  // called later, exactly once unless this is destroyed first.
  bool send(RedisCommand command, RedisCallback done);

  // Stops for good, failing what is pending.
  void retire();

 private:
  struct Pending {
    RedisCallback done;
    std::int64_t sent_at_ms;
    std::int64_t deadline_ms;
  };

  void begin_connecting();
  void send_handshake(const std::vector<std::string>& command,
                      std::string (*find_fault)(const redisReply&));
  void enqueue(RedisCommand command, RedisCallback done, std::int64_t timeout_ms);
  void on_bytes(std::string_view bytes) override;
  void fail(std::string_view cause) override;
  void check_deadline();
  void disconnect();

  const RedisContext context_;
  const Role role_;
  Breaker breaker_;
  RoundTrip round_trip_;
  FaultLog faults_;
  std::unique_ptr<redisReader, decltype(&redisReaderFree)> reader_{nullptr, &redisReaderFree};
  std::size_t partial_reply_bytes_ = 0;
  bool is_read_only_ = false;
  std::deque<Pending> pending_;
  Timer reconnect_{[this] { begin_connecting(); }};
  Timer deadline_{[this] { check_deadline(); }};
};

}  // namespace edgelink
