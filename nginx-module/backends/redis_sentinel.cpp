#include "nginx-module/backends/redis_sentinel.hpp"

#include <algorithm>
#include <array>

#include "common/text.hpp"

namespace edgelink {
namespace {

constexpr std::int64_t kSentinelStartingMs = 2;
constexpr std::int64_t kSentinelRetryMs = 200;
constexpr std::int64_t kSentinelRefreshMs = 1000;

}  // namespace

RedisSentinel::RedisSentinel(const RedisContext& context) : context_(context) {
  for (const RedisEndpoint& endpoint : context.server.address.endpoints) {
    sentinels_.emplace_back(context, endpoint, RedisConnection::Role::kSentinel);
  }
  refresh_.set(kSentinelStartingMs);
}

bool RedisSentinel::is_on_first_attempt() const noexcept {
  if (primary_) return primary_->is_on_first_attempt();
  return std::any_of(sentinels_.begin(), sentinels_.end(), [](const RedisConnection& sentinel) {
    return sentinel.is_ready() || sentinel.is_on_first_attempt();
  });
}

void RedisSentinel::ask_for_primary() {
  refresh_.set(is_ready() ? kSentinelRefreshMs : kSentinelRetryMs);
  // Sentinels disagree during a failover, so one is kept for as long as its advice works.
  if (!is_ready()) ++current_;
  const std::array<std::string_view, 3> command{"SENTINEL", "get-master-addr-by-name",
                                                context_.server.address.primary_name};
  for (std::size_t tried = 0; tried < sentinels_.size(); ++tried, ++current_) {
    if (sentinels_[current_ % sentinels_.size()].send(
            command, [this](const redisReply* reply) { on_primary_named(reply); })) {
      return;
    }
  }
  if (is_on_first_attempt()) refresh_.set(kSentinelStartingMs);
}

void RedisSentinel::on_primary_named(const redisReply* reply) {
  if (!is_success(reply)) return;
  if (reply->type != REDIS_REPLY_ARRAY || reply->elements != 2) {
    ++current_;
    return faults_.fault("no primary is named " + context_.server.address.primary_name);
  }
  RedisEndpoint named{std::string(text_of(*reply->element[0])),
                      parse_number<std::uint16_t>(text_of(*reply->element[1])).value_or(0)};
  if (primary_ && primary_->endpoint() == named) return;
  if (primary_) primary_->retire();
  primary_ = std::make_unique<RedisConnection>(context_, std::move(named),
                                               RedisConnection::Role::kPrimary);
}

}  // namespace edgelink
