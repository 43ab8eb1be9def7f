#pragma once

#include <array>
#include <deque>
#include <vector>

#include "nginx-module/backends/postgres_pool.hpp"
#include "nginx-module/lookup/transport.hpp"

namespace edgelink {

// Looks links up in PostgreSQL. Questions that gather while a connection is busy, or within one
// turn of the event loop, go out as one statement.
class PostgresLinks {
 public:
  static constexpr std::size_t kMaxQueued = 8192;
  static constexpr std::size_t kMaxBatch = 256;

  PostgresLinks(EventLoop& loop, const BackendConfig& config, const LogPosition& log);

  Transport::Asked ask(Tier tier, Question& question);
  const PostgresPool& pool() const noexcept { return pool_; }

 private:
  std::deque<Question*>& queue_of(Tier tier) { return queues_[tier == Tier::kPrimary ? 1 : 0]; }
  void dispatch(Tier tier);
  void send_batch(Tier tier, PostgresConnection& connection);

  std::array<std::deque<Question*>, 2> queues_;
  Timer dispatch_{[this] {
    dispatch(Tier::kReplica);
    dispatch(Tier::kPrimary);
  }};
  PostgresPool pool_;
};

}  // namespace edgelink
