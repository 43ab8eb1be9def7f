#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "nginx-module/backends/nginx.hpp"
#include "nginx-module/lookup/clock.hpp"
#include "nginx-module/lookup/counters.hpp"
#include "nginx-module/lookup/jitter.hpp"

namespace edgelink {

// NGINX's cached times, which it updates at every turn of the loop.
class NginxClock final : public Clock {
 public:
  std::int64_t unix_ms() const noexcept override {
    const ngx_time_t* time = ngx_timeofday();
    return std::int64_t{time->sec} * 1000 + static_cast<std::int64_t>(time->msec);
  }
  std::int64_t steady_ms() const noexcept override {
    return static_cast<std::int64_t>(ngx_current_msec);
  }
};

// The round trip to a server, as its quickest reply. A timeout is meant for the server's own delay,
// so it is extended by two of them, which also allows for one lost packet.
class RoundTrip {
 public:
  void measured(std::int64_t reply_ms) noexcept {
    ms_ = std::min(ms_.value_or(kLongestMs), reply_ms);
  }
  void forget() noexcept { ms_.reset(); }
  std::int64_t ms() const noexcept { return ms_.value_or(0); }
  std::int64_t extend(std::int64_t timeout_ms) const noexcept { return timeout_ms + 2 * ms(); }

 private:
  static constexpr std::int64_t kLongestMs = 500;

  std::optional<std::int64_t> ms_;
};

// What all of one worker's backend connections share.
struct EventLoop {
  NginxClock clock;
  Jitter jitter;
  WorkerCounters& counters;
  ngx_resolver_t* resolver;  // null without a `resolver` directive
  ngx_msec_t resolver_timeout;
};

}  // namespace edgelink
