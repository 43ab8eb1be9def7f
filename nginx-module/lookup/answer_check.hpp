#pragma once

#include <algorithm>
#include <cstdint>

#include "nginx-module/lookup/transport.hpp"
#include "nginx-module/lookup/zone.hpp"

namespace edgelink {

// The read_seq rule: whether an answer is at least as new as every revocation that may concern its
// key, and was read from the history that the database has now. This one check covers fills that
// race a disable, lagging replicas, an outdated Redis, a restored database and a copy.
class AnswerCheck final : public StoreGuard {
 public:
  AnswerCheck(const Zone& zone, std::uint64_t key_hash, const Answer& answer,
              std::int64_t epoch_when_asked) noexcept
      : zone_(zone), key_hash_(key_hash), answer_(answer), epoch_when_asked_(epoch_when_asked) {}

  bool may_use() const noexcept {
    const LogPosition& log = zone_.log();
    const std::int64_t seq = answer_.record.read_seq;
    return seq >=
               std::max(log.floor.load(), zone_.revocations().revoked_seq(key_hash_, log.cursor)) &&
           log.lineage.includes(answer_.record.timeline, seq) && log.epoch == epoch_when_asked_;
  }

  // Before the answer is stored. A lookup can see a disable before the poll does. It counts as a
  // revocation at once, or an older answer that is still on its way could follow this 410 with a
  // redirect.
  void note_use() const noexcept {
    const VersionedRecord& record = answer_.record;
    raise_to(zone_.log().newest_read_seq, record.read_seq);
    if (answer_.kind == Answer::Kind::kRecord && record.link.target.empty()) {
      zone_.revocations().add_until_polled(key_hash_, record.read_seq);
    }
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
