#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

namespace edgelink {

// One line of a database's history. Every start of a server begins a timeline, so a restore, a
// failover and a copy each have their own, and share only ancestors with the rest.
struct Lineage {
  static constexpr std::size_t kMaxAncestors = 16;
  static constexpr std::int64_t kNothing = -1;
  static constexpr std::int64_t kAll = std::numeric_limits<std::int64_t>::max();

  struct Ancestor {
    std::int64_t timeline = 0;  // 0 in a slot that is not used
    std::int64_t last_seq = 0;
  };

  // From link_log_head's column `lineage` as text, or from text(). All zero if it is neither.
  static Lineage parse(std::string_view text) noexcept;
  std::string text() const;

  // The last seq of that timeline which is part of this history: kAll, a seq, or kNothing.
  std::int64_t last_seq_of(std::int64_t a_timeline) const noexcept;
  // Whether what was read on that timeline, at that head, is part of this history.
  bool includes(std::int64_t a_timeline, std::int64_t seq) const noexcept {
    return seq <= last_seq_of(a_timeline);
  }
  // The last seq up to which the two histories are the same: kAll, a seq, or kNothing.
  std::int64_t shared_through(const Lineage& other) const noexcept;

  std::int64_t database_id = 0;
  std::int64_t timeline = 0;
  std::array<Ancestor, kMaxAncestors> ancestors{};
};

}  // namespace edgelink
