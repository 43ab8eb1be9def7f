#include "nginx-module/backends/click_sender.hpp"

namespace edgelink {
namespace {

constexpr std::int64_t kFlushEveryMs = 1000;
// NGINX tells no module that it is exiting, so the timer has to look.
constexpr std::int64_t kLookForExitMs = 100;
constexpr std::int64_t kWhileExitingMs = 10;
constexpr std::int64_t kLongestExitDelayMs = 1000;

}  // namespace

ClickSender::ClickSender(EventLoop& loop, const ClickOptions& options, RedisClient& redis)
    : loop_(loop),
      redis_(redis),
      counter_(options, *this, static_cast<std::uint32_t>(ngx_worker)),
      next_flush_ms_(loop.clock.steady_ms() + kLookForExitMs) {
  tick_.delay_exit(true);
  tick_.set(kLookForExitMs);
}

// After a fast shutdown the last batch is written but never confirmed, so it counts as dropped.
ClickSender::~ClickSender() {
  counter_.finish(loop_.clock.unix_ms());
  counter_.abandon();
  report_losses();
}

void ClickSender::send(RedisCommand command, std::function<void(bool)> done) {
  if (!redis_.send(command, [done](const redisReply* reply) { done(is_success(reply)); })) {
    done(false);
  }
}

void ClickSender::tick() {
  const std::int64_t now = loop_.clock.steady_ms();
  if (ngx_exiting != 0) {
    counter_.finish(loop_.clock.unix_ms());
    if (!counter_.pending()) {
      give_up_at_ms_ = 0;
    } else if (give_up_at_ms_ == 0) {
      give_up_at_ms_ = now + kLongestExitDelayMs;
    }
    tick_.delay_exit(now < give_up_at_ms_);
    tick_.set(now < give_up_at_ms_ ? kWhileExitingMs : kLookForExitMs);
  } else {
    if (now >= next_flush_ms_) {
      counter_.flush(loop_.clock.unix_ms());
      next_flush_ms_ = now + kFlushEveryMs;
    }
    tick_.set(std::min(kLookForExitMs, next_flush_ms_ - now));
  }
  report_losses();
}

void ClickSender::report_losses() noexcept {
  const ClickLosses losses = counter_.take_losses();
  loop_.counters.clicks_dropped.add(losses.dropped);
  loop_.counters.clicks_without_breakdown.add(losses.without_breakdown);
}

}  // namespace edgelink
