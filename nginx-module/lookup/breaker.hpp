#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "nginx-module/lookup/jitter.hpp"

namespace edgelink {

// The circuit breaker of one connection. It opens on any failure, and closes when a probe made in
// the background succeeds, so that no visitor's request is ever the probe.
class Breaker {
 public:
  static constexpr std::int64_t kFirstBackOffMs = 50;
  static constexpr std::int64_t kLongestBackOffMs = 2000;
  // A connection that fails sooner than this after closing the breaker keeps its back-off.
  static constexpr std::int64_t kSettledAfterMs = 1000;

  bool is_closed() const noexcept { return closed_since_ms_.has_value(); }
  int failures() const noexcept { return failures_; }

  bool has_settled(std::int64_t now_ms) const noexcept {
    return closed_since_ms_ && now_ms - *closed_since_ms_ >= kSettledAfterMs;
  }

  void close(std::int64_t now_ms) noexcept { closed_since_ms_ = now_ms; }

  // Returns how long to wait before probing. A lone failure is retried at once, because it is most
  // often a restart or an idle connection that was dropped.
  std::int64_t open(std::int64_t now_ms, Jitter& jitter) noexcept {
    if (has_settled(now_ms)) failures_ = 0;
    closed_since_ms_.reset();
    failures_ = std::min(failures_ + 1, 16);
    if (failures_ == 1) return 0;
    return jitter.shorten(std::min(kFirstBackOffMs << (failures_ - 2), kLongestBackOffMs), 50);
  }

 private:
  std::optional<std::int64_t> closed_since_ms_;
  int failures_ = 0;
};

}  // namespace edgelink
