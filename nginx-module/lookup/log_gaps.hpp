#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "nginx-module/lookup/shared_table.hpp"

namespace edgelink {

// Seqs follow the primary's clock, and no two clocks that are kept right differ by this much.
inline constexpr std::int64_t kClockSkewUs = 60'000'000;

// The ranges of seqs that a restore, a restart or a failover of the primary has skipped. An answer
// whose read_seq lies in one was read from changes that the database no longer has.
class LogGaps {
 public:
  static constexpr std::size_t kMaxGaps = 16;  // close_log_gap() in the schema keeps to this

  // `bounds` has each gap's first seq and the seq after its last, in ascending order.
  void assign(std::span<const std::int64_t> bounds) noexcept {
    for (std::size_t gap = 0; gap < kMaxGaps; ++gap) {
      const bool is_used = 2 * gap + 1 < bounds.size();
      gaps_[gap].end = is_used ? bounds[2 * gap + 1] : 0;
      gaps_[gap].first = is_used ? bounds[2 * gap] : 0;
    }
  }

  // When two gaps are joined, the later ones each move down a slot while workers read them. They
  // are written upwards, so a reader that goes downwards finds each in its old slot or in its new
  // one.
  bool contain(std::int64_t seq) const noexcept {
    return std::any_of(gaps_.rbegin(), gaps_.rend(),
                       [seq](const Gap& gap) { return seq < gap.end && seq >= gap.first; });
  }

 private:
  struct Gap {
    SharedNumber first{0};
    SharedNumber end{0};
  };

  std::array<Gap, kMaxGaps> gaps_;
};

}  // namespace edgelink
