#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "common/timeline.hpp"

namespace edgelink {

// A Redis serves one live timeline. That timeline's service says so in this key, every second.
inline constexpr std::string_view kRedisClaimKey = "edgelink:timeline";
inline constexpr std::int64_t kRedisClaimRenewalMs = 1000;

struct RedisClaim {
  static RedisClaim parse(std::string_view text);
  std::string text() const;

  Lineage lineage;
  std::int64_t renewals = 0;
  std::int64_t retries = 0;  // times that its service was running, but could not reach the database
  // Where the service and the edges reach this database, each as postgres_address() gives it. They
  // are all that an edge can go by if it starts while PostgreSQL is down.
  std::set<std::int64_t> addresses;
};

// A hash, since not everyone who may read Redis should learn where PostgreSQL is. Loopback and
// sockets lead to another server on each machine, so for those it covers this machine's name too.
std::int64_t postgres_address(std::string_view host_and_port, std::string_view database_name);

// Judges a claim that is not the watcher's own. A restored database and a copy look alike. The
// difference is whether the timeline that they came from is still running, which takes time to see.
class ClaimWatch {
 public:
  enum class Verdict {
    kFree,       // there is no claim, or its service has stopped
    kTooEarly,   // it has not stood still for long enough
    kInUse,      // another timeline of this database has been seen running
    kStrangers,  // it is another database's
  };

  // kInUse holds until reset(), so that a copy cannot slip in while the original restarts.
  Verdict judge(const std::optional<RedisClaim>& claim, std::int64_t own_database_id,
                std::int64_t steady_ms) noexcept;
  // For the original itself, which takes its claim back once the other has stopped.
  void forget_use() noexcept { is_in_use_ = false; }
  // For when the claim has become the watcher's own.
  void reset() noexcept { *this = {}; }

 private:
  std::optional<std::int64_t> renewals_;
  std::int64_t retries_ = 0;
  std::int64_t unchanged_since_ms_ = 0;
  bool is_in_use_ = false;
};

// Why Redis is not used, and what to do about it. Empty for kFree.
std::string_view explanation_of(ClaimWatch::Verdict verdict) noexcept;

}  // namespace edgelink
