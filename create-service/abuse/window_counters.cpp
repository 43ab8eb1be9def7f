#include "create-service/abuse/window_counters.hpp"

#include <algorithm>

#include "create-service/abuse/metrics.hpp"
#include "create-service/base/log.hpp"
#include "create-service/redis/redis.hpp"

namespace edgelink {
namespace {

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
  return std::string("edgelink:{rate}:")
      .append(quota.name)
      .append(":" + std::to_string(quota.rate.window.count()) + ":")
      .append(quota.subject);
}

}  // namespace

Allowance WindowCounters::take(const std::vector<Quota>& quotas, std::int64_t count,
                               Clock::time_point now) {
  // A client already known to be over its limit costs Redis nothing.
  const bool ask = redis_ != nullptr && known_room(quotas, count, now).granted;
  const std::optional<Allowance> shared = ask ? take_shared(quotas, count) : std::nullopt;
  const std::lock_guard lock(mutex_);
  Allowance allowance = shared ? *shared : local_room(quotas, count, now);
  for (std::size_t i = 0; i < quotas.size(); ++i) {
    if (!shared && allowance.granted) allowance.uses[i].used += count;
    remember(quotas[i], allowance.uses[i], now);
  }
  return allowance;
}

Allowance WindowCounters::known_room(const std::vector<Quota>& quotas, std::int64_t count,
                                     Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  return local_room(quotas, count, now);
}

std::optional<Allowance> WindowCounters::take_shared(const std::vector<Quota>& quotas,
                                                     std::int64_t count) {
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
    Allowance allowance{.granted = reply.elements[0].integer == 1};
    for (std::size_t i = 1; i < reply.elements.size(); i += 2) {
      allowance.uses.push_back(
          {reply.elements[i].integer, Duration(reply.elements[i + 1].integer)});
    }
    return allowance;
  } catch (const RedisError& error) {
    abuse_metrics::rate_limit_fallbacks.add();
    log_warning("rate limits are held by this instance alone", {{"cause", error.what()}});
    return std::nullopt;
  }
}

Allowance WindowCounters::local_room(const std::vector<Quota>& quotas, std::int64_t count,
                                     Clock::time_point now) const {
  Allowance allowance{.granted = true};
  for (const Quota& quota : quotas) {
    WindowUse use{.ends_in = quota.rate.window};
    const auto found = windows_.find(counter_key(quota));
    if (found != windows_.end() && found->second.ends_at > now) {
      use = {found->second.used, std::chrono::ceil<Duration>(found->second.ends_at - now)};
    }
    if (use.used + count > quota.rate.count) allowance.granted = false;
    allowance.uses.push_back(use);
  }
  return allowance;
}

void WindowCounters::remember(const Quota& quota, WindowUse use, Clock::time_point now) {
  if (use.used == 0) return;
  if (windows_.size() >= kMaxLocalWindows) forget_least_used(now);
  Window& window = windows_[counter_key(quota)];
  // An open window keeps its end and never counts down, whatever order replies come in, and even
  // if Redis has restarted empty.
  if (window.ends_at <= now) window = {0, now + use.ends_in};
  window.used = std::max(window.used, use.used);
}

// A flood of new addresses then displaces its own windows, not those of heavy users.
void WindowCounters::forget_least_used(Clock::time_point now) {
  for (std::int64_t least = 1; windows_.size() > kMaxLocalWindows / 2; least *= 2) {
    std::erase_if(windows_, [&](const auto& entry) {
      return entry.second.ends_at <= now || entry.second.used < least;
    });
  }
}

}  // namespace edgelink
