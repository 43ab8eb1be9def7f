#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>

#include "create-service/base/settings.hpp"

namespace edgelink {

// Wakes the purge workers when a revocation is logged, and again when the edges have applied it. It
// has threads of its own, so that a Redis that hangs holds up no purge.
class EdgeWatch {
 public:
  // Returns the newest seq that every edge has applied, or 0.
  using ReadApplied = std::function<std::int64_t()>;

  EdgeWatch(const Settings& settings, ReadApplied read_applied);

  // Reads the heartbeats again and again, until all show `seq` or `purge.delay` has passed.
  void watch_for(std::int64_t seq);

  // What every known edge had applied at a reading since the last watch_for(); otherwise 0.
  std::int64_t applied_seq() const;

  // Returns at once if there has been news since the last call with this `news_seen`.
  void wait_for_news(std::uint64_t& news_seen, Duration longest, const std::stop_token& stop);

 private:
  using Deadline = std::chrono::steady_clock::time_point;

  void read_while_wanted(const std::stop_token& stop);
  void listen(const Settings& settings, const std::stop_token& stop);
  // These two need the mutex held.
  bool is_wanted() const;
  void announce();

  ReadApplied read_applied_;
  Duration delay_;
  mutable std::mutex mutex_;
  std::condition_variable_any wanted_;
  std::condition_variable_any announced_;
  std::int64_t wanted_seq_ = 0;
  Deadline deadline_;
  std::int64_t applied_seq_ = 0;
  std::uint64_t news_ = 0;
  std::jthread reader_;
  std::jthread listener_;
};

}  // namespace edgelink
