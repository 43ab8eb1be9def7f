#pragma once

#include <array>
#include <deque>
#include <functional>

#include "nginx-module/backends/postgres_pool.hpp"
#include "nginx-module/lookup/transport.hpp"

namespace edgelink {

// What a row says of its link, whose columns begin with `is_unreachable` at `first_column`.
Answer answer_in(const PostgresRows& rows, int row, int first_column) noexcept;

// Looks links up in PostgreSQL. Questions that gather while a connection is busy, or within one
// turn of the event loop, go out as one statement.
class PostgresLinks {
 public:
  static constexpr std::size_t kMaxQueued = 8192;
  static constexpr std::size_t kMaxBatch = 256;

  PostgresLinks(EventLoop& loop, const BackendConfig& config, LogPosition& log);

  Transport::Asked ask(Tier tier, Question& question);
  const PostgresPool& pool() const noexcept { return pool_; }
  PostgresPool& pool() noexcept { return pool_; }

  // Called before queued questions are sent, so that the poller can take an idle connection first.
  std::function<void()> before_dispatch;

 private:
  struct Queued {
    Question* question;
    std::int64_t give_up_at_ms;
  };
  struct TierQueue {
    std::deque<Queued> questions;
    AdaptiveLimit batch_limit{4, 64, kMaxBatch};
  };

  TierQueue& queue_of(Tier tier) { return queues_[tier == Tier::kPrimary ? 1 : 0]; }
  void dispatch(Tier tier);
  void send_batch(Tier tier, PostgresConnection& connection);

  const Clock& clock_;
  const std::int64_t timeout_ms_;
  std::array<TierQueue, 2> queues_;
  Timer dispatch_{[this] {
    if (before_dispatch) before_dispatch();
    dispatch(Tier::kReplica);
    dispatch(Tier::kPrimary);
  }};
  PostgresPool pool_;
};

}  // namespace edgelink
