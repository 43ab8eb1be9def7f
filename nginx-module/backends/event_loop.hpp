#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <utility>

#include "nginx-module/backends/fault_log.hpp"
#include "nginx-module/backends/nginx.hpp"
#include "nginx-module/lookup/counters.hpp"
#include "nginx-module/lookup/timing.hpp"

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

// Calls an action later, from the event loop. The action may destroy the timer only if it touches
// none of its own captures afterwards.
class Timer {
 public:
  explicit Timer(std::function<void()> action) : action_(std::move(action)) {
    event_.data = this;
    event_.log = ngx_cycle->log;
    event_.cancelable = 1;
    event_.handler = [](ngx_event_t* event) {
      guarded(event->log, static_cast<Timer*>(event->data)->action_);
    };
  }
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { cancel(); }

  bool is_set() const noexcept { return event_.timer_set != 0; }

  void set(std::int64_t delay_ms) noexcept {
    // NGINX ignores a change of under 300 ms to a timer that is set, so it is deleted first.
    if (is_set()) ngx_del_timer(&event_);
    ngx_add_timer(&event_, static_cast<ngx_msec_t>(std::max<std::int64_t>(delay_ms, 0)));
  }

  // Like set(), but keeps a deadline that is sooner.
  void set_within(std::int64_t delay_ms) noexcept {
    if (!is_set() || static_cast<ngx_msec_int_t>(event_.timer.key - ngx_current_msec) > delay_ms) {
      set(delay_ms);
    }
  }

  // Runs once this turn of the loop has handled its sockets, so that their work can be batched.
  void post() noexcept {
    ngx_event_t* event = &event_;
    ngx_post_event(event, &ngx_posted_events);
  }

  void cancel() noexcept {
    ngx_event_t* event = &event_;
    if (is_set()) ngx_del_timer(event);
    if (event->posted != 0) {
      ngx_delete_posted_event(event);
    }
  }

  // Whether a graceful exit waits for it.
  void delay_exit(bool delay) noexcept { event_.cancelable = delay ? 0 : 1; }

 private:
  ngx_event_t event_{};
  std::function<void()> action_;
};

}  // namespace edgelink
