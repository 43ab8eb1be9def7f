#pragma once

#include <algorithm>
#include <cstdint>

#include "nginx-module/lookup/transport.hpp"
#include "nginx-module/lookup/zone.hpp"

namespace edgelink {

// The read_seq rule: whether an answer is at least as new as every revocation that may concern its
// key. This one check covers fills that race a disable, lagging replicas and an outdated Redis.
class AnswerCheck final : public StoreGuard {
 public:
  AnswerCheck(const Zone& zone, std::uint64_t key_hash, const Answer& answer,
              std::int64_t epoch_when_asked) noexcept
      : zone_(zone), key_hash_(key_hash), answer_(answer), epoch_when_asked_(epoch_when_asked) {}

  bool may_use() const noexcept {
    const LogPosition& log = zone_.log();
    const std::int64_t least_seq =
        std::max({log.floor.load(), zone_.revoked_seq()[key_hash_].load(),
                  answer_.tier == Tier::kPrimary ? 0 : log.failover_floor.load()});
    return answer_.record.read_seq >= least_seq && answer_.record.database_id == log.database_id &&
           log.epoch == epoch_when_asked_;
  }

  // Whether it may be kept too.
  bool allows() const noexcept override {
    const LogPosition& log = zone_.log();
    return log.is_ready() && may_use() &&
           (answer_.kind == Answer::Kind::kRecord || answer_.record.read_seq >= log.polled_through);
  }

 private:
  const Zone& zone_;
  std::uint64_t key_hash_;
  const Answer& answer_;
  std::int64_t epoch_when_asked_;
};

}  // namespace edgelink
