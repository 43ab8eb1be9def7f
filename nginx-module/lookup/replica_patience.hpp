#pragma once

#include <algorithm>
#include <cstdint>

namespace edgelink {

// When to leave a Redis server that refuses writes. After a failover behind one name or proxy, only
// a new connection finds the primary; but a replica may be all there is, so each try waits longer.
class ReplicaPatience {
 public:
  static constexpr std::int64_t kFirstStayMs = 1000;
  static constexpr std::int64_t kLongestStayMs = 60'000;

  void connected(std::int64_t now_ms) noexcept { connected_at_ms_ = now_ms; }

  // Ask when a write has been refused, and leave if it says so.
  bool runs_out(std::int64_t now_ms) noexcept {
    const std::int64_t stayed_ms = now_ms - connected_at_ms_;
    if (stayed_ms < stay_ms_) return false;
    // Workers write every second, so a server that was kept this long was the primary.
    const bool is_new_failover = stayed_ms > 2 * kLongestStayMs;
    stay_ms_ = is_new_failover ? kFirstStayMs : std::min(stay_ms_ * 4, kLongestStayMs);
    return true;
  }

 private:
  std::int64_t connected_at_ms_ = 0;
  std::int64_t stay_ms_ = kFirstStayMs;
};

}  // namespace edgelink
