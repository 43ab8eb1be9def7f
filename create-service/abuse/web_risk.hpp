#pragma once

#include <atomic>
#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/abuse/window_counters.hpp"
#include "create-service/base/http_client.hpp"
#include "create-service/base/time.hpp"

namespace edgelink {

class Blocklists;
class Settings;

struct Reputation {
  enum class Kind {
    kClean,
    kThreat,
    kRejected,     // it cannot read this URL, so asking again is of no use
    kUnavailable,  // it is down, slow or over quota, or refuses the key
  };

  Kind kind = Kind::kUnavailable;
  std::string threats;  // "MALWARE, SOCIAL_ENGINEERING"

  bool is_known() const { return kind == Kind::kClean || kind == Kind::kThreat; }
};

// Google Web Risk's Lookup API.
class WebRisk {
 public:
  // Re-checks can wait, so they stop once half of `web_risk.lookups` is used.
  enum class Purpose { kCreate, kRecheck };

  // `redis` may be null. Throws BadSetting.
  WebRisk(const Settings& settings, const Blocklists& blocklists, Redis* redis);

  bool is_configured() const { return !api_key_.empty(); }

  // One answer for each target, several lookups at a time. After a failure it asks nothing for a
  // second, so that an outage costs creates one timeout and not one each.
  std::vector<Reputation> look_up(const std::vector<std::string_view>& targets, Purpose purpose);

 private:
  using Clock = std::chrono::steady_clock;

  Reputation ask(std::string_view target, Purpose purpose);

  const Blocklists& blocklists_;
  std::string api_key_;
  std::string url_prefix_;
  Duration timeout_;
  Rate rate_;
  WindowCounters counters_;
  HttpClient http_;
  std::atomic<Clock::time_point> resume_at_{};
};

}  // namespace edgelink
