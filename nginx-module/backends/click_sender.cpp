#include "nginx-module/backends/click_sender.hpp"

#include "nginx-module/backends/shutdown.hpp"

namespace edgelink {
namespace {

// Time for a full batch on a slow network. No visitor waits for it.
constexpr std::int64_t kBatchTimeoutMs = 10'000;
constexpr std::int64_t kFlushEveryMs = 1000;
// NGINX tells no module when a graceful exit begins, so the timer checks for that.
constexpr std::int64_t kLookForExitMs = 100;
constexpr std::int64_t kWhileExitingMs = 10;
constexpr std::int64_t kLongestExitDelayMs = 1000;

}  // namespace

ClickSender::ClickSender(EventLoop& loop, const ClickOptions& options, const RedisServer& server,
                         ClickLedger& ledger, ClickShelf shelf, const ClaimReader& claim)
    : loop_(loop),
      ledger_(ledger),
      shelf_(shelf),
      claim_(claim),
      redis_({loop, server, kBatchTimeoutMs}),
      counter_(options, *this, static_cast<std::uint32_t>(ngx_worker)),
      next_flush_ms_(loop.clock.steady_ms() + kLookForExitMs) {
  const ClickBalance killed = ledger_.take();
  counter_.inherit(killed);
  ledger_.write(counter_.balance());
  loop_.counters.clicks_dropped.add(killed.unconfirmed);
  if (killed.unconfirmed > 0) {
    log_line(NGX_LOG_ERR, ngx_cycle->log,
             "clicks: a worker died with " + std::to_string(killed.unconfirmed) +
                 " that Redis had not confirmed; they count as dropped");
  }
  tick_.delay_exit(true);
  tick_.set(kLookForExitMs);
}

// After a fast shutdown the last batch is written but never confirmed, so it counts as dropped.
ClickSender::~ClickSender() {
  counter_.finish(loop_.clock.unix_ms());
  guarded(ngx_cycle->log, [this] {
    if (is_reloading()) {
      return counter_.hand_over([this](std::string_view batches) { return shelf_.put(batches); });
    }
    // The shelf ends with this NGINX, so what is on it has its last chance too.
    for (std::string batches; !(batches = shelf_.take()).empty();) {
      counter_.adopt(batches);
    }
  });
  counter_.abandon();
  ledger_.write({});
  report_losses();
}

void ClickSender::send(RedisCommand command, std::function<void(Reply)> done) {
  const auto on_reply = [this, done](const redisReply* reply) {
    done(is_success(reply) ? Reply(reply->integer) : std::nullopt);
    ledger_.write(counter_.balance());
  };
  if (!claim_.is_ours() || !redis_.send(command, on_reply)) done(std::nullopt);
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
      if (redis_.is_ready() && !counter_.holds_batches())
        guarded(ngx_cycle->log, [this] { counter_.adopt(shelf_.take()); });
      counter_.flush(loop_.clock.unix_ms());
      next_flush_ms_ = now + kFlushEveryMs;
    }
    tick_.set(std::min(kLookForExitMs, next_flush_ms_ - now));
  }
  report_losses();
  ledger_.write(counter_.balance());
}

void ClickSender::report_losses() noexcept {
  const ClickLosses losses = counter_.take_losses();
  loop_.counters.clicks_dropped.add(losses.dropped);
  loop_.counters.clicks_without_breakdown.add(losses.without_breakdown);
  if (losses.dropped == 0) return;
  dropped_ += losses.dropped;
  guarded(ngx_cycle->log, [this] {
    drops_.fault("this worker has dropped " + std::to_string(dropped_) +
                 " that Redis did not confirm; it is out of reach, or the click stream is full");
  });
}

}  // namespace edgelink
