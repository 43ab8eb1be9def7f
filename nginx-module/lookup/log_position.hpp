#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "common/timeline.hpp"

namespace edgelink {

using SharedNumber = std::atomic<std::int64_t>;
static_assert(SharedNumber::is_always_lock_free);

inline void raise_to(SharedNumber& number, std::int64_t least) noexcept {
  std::int64_t seen = number.load();
  while (seen < least && !number.compare_exchange_weak(seen, least)) {
  }
}

// A Lineage in shared memory. Workers read it without a lock, and must not believe half of a new
// one. So between close() and the end of store(), includes() is false for every answer.
class SharedLineage {
 public:
  std::int64_t database_id() const noexcept { return database_id_; }
  std::int64_t timeline() const noexcept { return timeline_; }

  bool includes(std::int64_t timeline, std::int64_t seq) const noexcept {
    return (timeline != 0 && timeline == timeline_) || load().includes(timeline, seq);
  }

  // Without a timeline or ancestors while it is closed.
  Lineage load() const noexcept {
    Lineage lineage{.database_id = database_id_, .timeline = timeline_};
    std::ranges::transform(ancestors_, lineage.ancestors.begin(), [](const Ancestor& ancestor) {
      return Lineage::Ancestor{ancestor.timeline, ancestor.last_seq};
    });
    const bool is_whole = lineage.timeline != 0 && lineage.timeline == timeline_;
    return is_whole ? lineage : Lineage{.database_id = lineage.database_id};
  }

  void close() noexcept { timeline_ = 0; }

  void store(const Lineage& lineage) noexcept {
    close();
    for (std::size_t i = 0; i < ancestors_.size(); ++i) {
      ancestors_[i].timeline = lineage.ancestors[i].timeline;
      ancestors_[i].last_seq = lineage.ancestors[i].last_seq;
    }
    database_id_ = lineage.database_id;
    timeline_ = lineage.timeline;
  }

 private:
  struct Ancestor {
    SharedNumber timeline{0};
    SharedNumber last_seq{0};
  };

  SharedNumber database_id_{0};  // 0 until the zone has reached a database
  SharedNumber timeline_{0};
  std::array<Ancestor, Lineage::kMaxAncestors> ancestors_;
};

// What a zone has learnt from the change log. LogFollower writes it, and Lookups checks answers
// against it.
struct LogPosition {
  enum class Phase : std::uint32_t { kEmpty, kLoadingRevocations, kReady };

  std::atomic<Phase> phase{Phase::kEmpty};
  // For load balancers. It stays true when the zone starts over, as after a restore all zones do.
  std::atomic<bool> has_been_ready{false};
  // Counts the times that the zone started over; an answer from before the latest one is void.
  SharedNumber epoch{0};
  SharedLineage lineage;
  // Every change up to here has been applied.
  SharedNumber cursor{0};
  // Changes up to here are being applied. A "not found" that was read before one of them could be
  // stored just after that change dropped its key, so it is not stored.
  SharedNumber polled_through{0};
  // Revocations up to here are unknown, because the log was pruned.
  SharedNumber floor{0};
  // The highest read_seq of any answer that the zone has taken. It may be ahead of the cursor.
  SharedNumber newest_read_seq{0};
  // When the last poll that reached the primary's head was sent, by the steady clock.
  SharedNumber caught_up_at_ms{0};
  // The fingerprint of a server that still calls itself the primary, but has been replaced.
  SharedNumber stale_primary{0};
  // Who polls, and until when.
  SharedNumber lease{0};

  bool is_ready() const noexcept { return phase == Phase::kReady; }
  std::int64_t lag_ms(std::int64_t steady_ms) const noexcept {
    return steady_ms - caught_up_at_ms.load(std::memory_order_relaxed);
  }
  // False if the primary has not answered a poll for seconds.
  bool is_polling(std::int64_t steady_ms) const noexcept {
    constexpr std::int64_t kOverdueMs = 3000;  // more than the longest edgelink_poll_interval
    return lag_ms(steady_ms) < kOverdueMs;
  }
};

}  // namespace edgelink
