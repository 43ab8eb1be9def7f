#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <random>

// The clock, and the rules for how long to wait for a backend and how much to ask of it.
namespace edgelink {

class Clock {
 public:
  // For expiry and cache lifetimes.
  virtual std::int64_t unix_ms() const noexcept = 0;
  // For deadlines and leases. Every process on the machine reads the same value.
  virtual std::int64_t steady_ms() const noexcept = 0;

 protected:
  ~Clock() = default;
};

// Spreads out lifetimes and retries that would otherwise end together.
class Jitter {
 public:
  explicit Jitter(std::uint32_t seed) : random_(seed) {}

  // `length`, less a random part of at most `percent` of it.
  std::int64_t shorten(std::int64_t length, int percent) noexcept {
    return length - std::uniform_int_distribution<std::int64_t>(0, length * percent / 100)(random_);
  }
  std::int64_t lifetime(std::int64_t ttl_ms) noexcept { return shorten(ttl_ms, 10); }

 private:
  std::minstd_rand random_;
};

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

  // For when a Redis server has refused a write. After a failover behind one name or proxy, only a
  // new connection finds the primary. But a replica may be all there is, so each try waits longer.
  bool should_leave_replica(std::int64_t now_ms) noexcept {
    const std::int64_t age_ms = now_ms - closed_since_ms_.value_or(now_ms);
    if (age_ms < stay_ms_) return false;
    // Workers write every second, so a connection this old took writes until just now.
    const bool is_new_failover = age_ms > 2 * kLongestStayMs;
    stay_ms_ = is_new_failover ? kFirstStayMs : std::min(stay_ms_ * 4, kLongestStayMs);
    return true;
  }

 private:
  static constexpr std::int64_t kFirstStayMs = 1000;
  static constexpr std::int64_t kLongestStayMs = 60'000;

  std::int64_t stay_ms_ = kFirstStayMs;
  std::optional<std::int64_t> closed_since_ms_;
  int failures_ = 0;
};

// The round trip to a server, measured by its quickest reply. A timeout is meant for the server's
// own delay, so two round trips are added to it: one for the distance, and one for a lost packet.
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

// How many rows to ask of one statement. A fixed number that a slow disk or link cannot deliver in
// time would fail again at every retry.
class AdaptiveLimit {
 public:
  AdaptiveLimit(std::size_t least, std::size_t first, std::size_t most) noexcept
      : least_(least), most_(most), value_(first) {}

  std::size_t value() const noexcept { return value_; }

  void failed() noexcept { value_ = std::max(least_, value_ / 4); }
  void grow() noexcept { value_ = std::min(most_, value_ * 3 / 2); }

  void succeeded(std::size_t rows, std::int64_t took_ms, std::int64_t timeout_ms) noexcept {
    if (rows >= value_ && took_ms * 2 < timeout_ms) grow();
  }

 private:
  std::size_t least_;
  std::size_t most_;
  std::size_t value_;
};

}  // namespace edgelink
