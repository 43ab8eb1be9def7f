#pragma once

#include <mutex>
#include <string>

#include "common/redis_claim.hpp"
#include "create-service/base/jobs.hpp"
#include "create-service/postgres/postgres.hpp"
#include "create-service/takedown/edge_tracker.hpp"

namespace edgelink {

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

  // kInUse lasts, so that a copy cannot slip in while the original restarts.
  Verdict judge(const std::optional<RedisClaim>& claim, std::int64_t own_database_id,
                std::int64_t steady_ms) noexcept;
  // For the original itself, which takes its claim back once the other has stopped.
  void forget_use() noexcept { is_in_use_ = false; }

 private:
  std::optional<std::int64_t> renewals_;
  std::int64_t retries_ = 0;
  std::int64_t unchanged_since_ms_ = 0;
  bool is_in_use_ = false;
};

// Claims Redis for the database's timeline; see common/redis_claim.hpp. A copy of the database that
// was started with the original's settings is refused, and must then leave the CDNs alone too.
class RedisClaimant {
 public:
  RedisClaimant(Database& database, const RedisAddress& address, EdgeTracker& edges)
      : database_(database), redis_(address), edges_(edges) {}

  // Throws RedisUnavailable with the reason, unless Redis is ours.
  void require();
  // Empty unless Redis may be another timeline's. One that cannot be reached is no refusal, since
  // takedowns must go on without it.
  std::string refusal();

  // Keeps the claim alive, and takes it along to a new timeline. Without this job, the first call
  // of the two above makes the claim, and may wait some seconds for it.
  Job job();

 private:
  struct Standing {
    std::optional<ClaimWatch::Verdict> verdict;  // empty until Redis has answered
    std::string error;                           // why the last try failed
  };

  ClaimWatch::Verdict judge(const std::optional<RedisClaim>& held, const Lineage& own);
  bool replace(const std::string& text, const RedisClaim& claim);
  Lineage own_lineage();
  ClaimWatch::Verdict renew();
  Standing try_to_renew();
  Standing standing();

  Database& database_;
  Redis redis_;  // one without a guard
  EdgeTracker& edges_;

  ClaimWatch watch_;
  std::int64_t claimed_timeline_ = 0;
  std::once_flag started_;
  std::mutex mutex_;
  Standing standing_;
};

}  // namespace edgelink
