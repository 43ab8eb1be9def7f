#pragma once

#include <mutex>
#include <string>

#include "common/redis_claim.hpp"
#include "create-service/base/jobs.hpp"
#include "create-service/takedown/edges.hpp"

namespace edgelink {

// Claims Redis for the database's timeline; see common/redis_claim.hpp. A copy of the database that
// was started with the original's settings is refused, and must then leave the CDNs alone too.
class RedisClaimant {
 public:
  RedisClaimant(Database& database, const RedisAddress& address)
      : database_(database), redis_(address), edges_(database, &redis_) {}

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
    std::string error;                           // why it has not
  };

  ClaimWatch::Verdict judge(const std::optional<RedisClaim>& held, const Lineage& own);
  bool replace(const std::string& text, const RedisClaim& claim);
  Lineage own_lineage();
  ClaimWatch::Verdict renew();
  Standing try_to_renew();
  Standing standing();

  Database& database_;
  Redis redis_;  // one without a guard
  Edges edges_;

  ClaimWatch watch_;
  std::int64_t claimed_timeline_ = 0;
  std::once_flag started_;
  std::mutex mutex_;
  Standing standing_;
};

}  // namespace edgelink
