#pragma once

#include <cstdint>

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

// What all of one worker's backend connections share.
struct EventLoop {
  NginxClock clock;
  Jitter jitter;
  WorkerCounters& counters;
  ngx_resolver_t* resolver;  // null without a `resolver` directive
  ngx_msec_t resolver_timeout;
};

}  // namespace edgelink
