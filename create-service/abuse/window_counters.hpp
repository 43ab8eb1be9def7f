#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "create-service/base/rate.hpp"
#include "create-service/base/time.hpp"

namespace edgelink {

class Redis;

struct Quota {
  std::string_view name;  // the kind of limit, as headers and metrics call it
  std::string subject;    // whom it limits
  Rate rate;
  // WindowCounters sets these two, for the window that is open.
  std::int64_t used = 0;
  Duration ends_in{0};

  std::int64_t left() const { return rate.count - used; }
};

// Counts in windows that open with their first use. The counts live in Redis. Each instance keeps
// the last that it saw, and goes on from them by itself while Redis is down.
class WindowCounters {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr std::size_t kMaxLocalWindows = 50'000;

  // `redis` may be null.
  explicit WindowCounters(Redis* redis, Duration timeout = {}) : redis_(redis), timeout_(timeout) {}

  // Adds `count` to every quota if each has room for it, and returns true. Otherwise to none.
  bool take(std::vector<Quota>& quotas, std::int64_t count, Clock::time_point now = Clock::now());

  // Whether take() would grant `count`, for all that this instance knows.
  bool has_room(std::vector<Quota>& quotas, std::int64_t count,
                Clock::time_point now = Clock::now());

 private:
  struct Window {
    std::int64_t used = 0;
    Clock::time_point ends_at;
  };

  std::optional<bool> take_shared(std::vector<Quota>& quotas, std::int64_t count);
  // These two need the lock.
  bool has_local_room(std::vector<Quota>& quotas, std::int64_t count, Clock::time_point now) const;
  void remember(const Quota& quota, Clock::time_point now);

  Redis* redis_;
  Duration timeout_;
  std::mutex mutex_;
  std::unordered_map<std::string, Window> windows_;
};

}  // namespace edgelink
