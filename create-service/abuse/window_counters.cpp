#include "create-service/abuse/window_counters.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "create-service/base/log.hpp"
#include "create-service/base/metrics.hpp"
#include "create-service/redis/redis.hpp"

namespace edgelink {
namespace {

Counter rate_limit_fallbacks{
    "edgelink_rate_limit_fallbacks_total",
    "Rate limit decisions that this instance made alone, because Redis did not answer."};

// ARGV is the count, and each key's limit and window. The reply is whether the count was
// granted, and each key's use and remaining time.
constexpr const char* kTakeScript = R"(
local reply = {1}
for i, key in ipairs(KEYS) do
  reply[2 * i] = tonumber(redis.call('GET', key) or 0)
  if reply[2 * i] + ARGV[1] > tonumber(ARGV[2 * i]) then reply[1] = 0 end
end
for i, key in ipairs(KEYS) do
  local left = redis.call('PTTL', key)
  if left < 0 then left = tonumber(ARGV[2 * i + 1]) end
  if reply[1] == 1 then
    reply[2 * i] = reply[2 * i] + ARGV[1]
    redis.call('SET', key, reply[2 * i], 'PX', math.max(left, 1))
  end
  reply[2 * i + 1] = left
end
return reply
)";

// The braces keep every counter in one cluster slot, which a script needs. The window is in the
// name so that a changed limit does not inherit a longer one.
std::string counter_key(const Quota& quota) {
  return fmt::format("edgelink:{{rate}}:{}:{}:{}", quota.name, quota.rate.window.count(),
                     quota.subject);
}

}  // namespace

bool WindowCounters::take(std::vector<Quota>& quotas, std::int64_t count, Clock::time_point now) {
  // A client already known to be over its limit costs Redis nothing.
  const bool asks = redis_ != nullptr && has_room(quotas, count, now);
  const std::optional<bool> shared = asks ? take_shared(quotas, count) : std::nullopt;
  const std::lock_guard lock(mutex_);
  const bool granted = shared ? *shared : has_local_room(quotas, count, now);
  for (Quota& quota : quotas) {
    if (!shared && granted) quota.used += count;
    if (quota.used > 0) remember(quota, now);
  }
  return granted;
}

bool WindowCounters::has_room(std::vector<Quota>& quotas, std::int64_t count,
                              Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  return has_local_room(quotas, count, now);
}

// Empty if Redis does not answer.
std::optional<bool> WindowCounters::take_shared(std::vector<Quota>& quotas, std::int64_t count) {
  RedisCommand command{"EVAL", kTakeScript, std::to_string(quotas.size())};
  std::transform(quotas.begin(), quotas.end(), std::back_inserter(command), counter_key);
  command.push_back(std::to_string(count));
  for (const Quota& quota : quotas) {
    command.push_back(std::to_string(quota.rate.count));
    command.push_back(std::to_string(Duration(quota.rate.window).count()));
  }
  try {
    const RedisReply reply = redis_->run(command, timeout_);
    if (reply.elements.size() != 1 + 2 * quotas.size()) throw RedisError("unexpected reply");
    for (std::size_t i = 0; i < quotas.size(); ++i) {
      quotas[i].used = reply.elements[2 * i + 1].integer;
      quotas[i].ends_in = Duration(reply.elements[2 * i + 2].integer);
    }
    return reply.elements[0].integer == 1;
  } catch (const RedisError& error) {
    rate_limit_fallbacks.add();
    log_warning("rate limits are held by this instance alone", {{"cause", error.what()}});
    return std::nullopt;
  }
}

bool WindowCounters::has_local_room(std::vector<Quota>& quotas, std::int64_t count,
                                    Clock::time_point now) const {
  for (Quota& quota : quotas) {
    const auto found = windows_.find(counter_key(quota));
    const bool is_open = found != windows_.end() && found->second.ends_at > now;
    quota.used = is_open ? found->second.used : 0;
    quota.ends_in =
        is_open ? std::chrono::ceil<Duration>(found->second.ends_at - now) : quota.rate.window;
  }
  return std::ranges::all_of(quotas, [&](const Quota& quota) { return quota.left() >= count; });
}

void WindowCounters::remember(const Quota& quota, Clock::time_point now) {
  // The least used go first, so a flood of new addresses cannot reset a heavy user's count.
  const bool is_full = windows_.size() >= kMaxLocalWindows;
  for (std::int64_t least = 1; is_full && windows_.size() > kMaxLocalWindows / 2; least *= 2) {
    std::erase_if(windows_, [&](const auto& entry) {
      return entry.second.ends_at <= now || entry.second.used < least;
    });
  }
  Window& window = windows_[counter_key(quota)];
  // An open window keeps its end and never counts down, whatever order replies come in, and even
  // if Redis has restarted empty.
  if (window.ends_at <= now) window = {0, now + quota.ends_in};
  window.used = std::max(window.used, quota.used);
}

}  // namespace edgelink
