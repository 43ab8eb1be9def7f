#pragma once

#include <algorithm>
#include <cstdint>

namespace edgelink {

// When to leave a Redis server that refuses writes. After a failover behind one name or proxy, only
// a new connection finds the primary; but a replica may be all there is, so each try waits longer.
class ReadOnlyBackOff {
 public:
  static constexpr std::int64_t kFirstDelayMs = 1000;
  static constexpr std::int64_t kLongestDelayMs = 60'000;

  void connected(std::int64_t now_ms) noexcept { connected_at_ms_ = now_ms; }

  // To be called when a write has been refused.
  bool should_reconnect(std::int64_t now_ms) noexcept {
    const std::int64_t connected_ms = now_ms - connected_at_ms_;
    if (connected_ms < delay_ms_) return false;
    // Workers write every second, so a connection this old took writes until just now.
    const bool is_new_failover = connected_ms > 2 * kLongestDelayMs;
    delay_ms_ = is_new_failover ? kFirstDelayMs : std::min(delay_ms_ * 4, kLongestDelayMs);
    return true;
  }

 private:
  std::int64_t connected_at_ms_ = 0;
  std::int64_t delay_ms_ = kFirstDelayMs;
};

}  // namespace edgelink
