#pragma once

#include <atomic>
#include <cstdint>

#include "nginx-module/lookup/shared_lineage.hpp"
#include "nginx-module/lookup/shared_table.hpp"

namespace edgelink {

// What a zone has learnt from the change log. LogFollower writes it, and Lookups checks answers
// against it.
struct LogPosition {
  enum class Phase : std::uint32_t { kEmpty, kLoadingRevocations, kReady };

  std::atomic<Phase> phase{Phase::kEmpty};
  // For load balancers. A restore makes all zones start over at once, so it stays true through
  // that.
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
  // Marks a server that went on claiming to be the primary after another had passed it.
  SharedNumber stale_primary{0};
  // Who polls, and until when.
  SharedNumber lease{0};

  bool is_ready() const noexcept { return phase == Phase::kReady; }
  std::int64_t lag_ms(std::int64_t steady_ms) const noexcept {
    return steady_ms - caught_up_at_ms.load(std::memory_order_relaxed);
  }
};

}  // namespace edgelink
