#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "nginx-module/cache/relative_span.hpp"

namespace edgelink::cache {

// A place in an arena, counted in cells.
using Cell = std::uint32_t;
inline constexpr Cell kNoCell = 0;
inline constexpr std::size_t kCellBytes = 16;

// Copies what another process may be changing, so that the value checked is the value used.
template <typename T>
T snapshot(const void* shared) noexcept {
  T copy;
  std::memcpy(&copy, shared, sizeof copy);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  return copy;
}

// An allocator that can use every free byte. An allocation is one extent (a run of cells) when a
// free one is long enough, and otherwise a chain of them. Free neighbours merge.
class Arena {
 public:
  // Begins every extent.
  struct Extent {
    std::uint32_t cells : 30;
    std::uint32_t is_free : 1;
    std::uint32_t follows_free : 1;
    Cell next;  // in its allocation, or in its free list
  };

  // An allocation's first bytes are always in one extent.
  static constexpr std::size_t kHeadBytes = 3 * kCellBytes - sizeof(Extent);

  // Walks an allocation's bytes. It stays inside the arena whatever it finds there.
  class Cursor {
   public:
    Cursor(const Arena& arena, Cell first) noexcept : arena_(arena), next_(first) {}

    // Calls `visit(part, size, offset)` over the next `bytes`. False if they end early or `visit`
    // returns false.
    template <typename Visit>
    bool advance(std::size_t bytes, Visit visit) noexcept {
      for (std::size_t done = 0; done < bytes;) {
        if (rest_.empty() && !enter_next()) return false;
        const std::size_t size = std::min(rest_.size(), bytes - done);
        if (!visit(rest_.data(), size, done)) return false;
        rest_ = rest_.subspan(size);
        done += size;
      }
      return true;
    }

   private:
    bool enter_next() noexcept {
      if (!arena_.contains(next_)) return false;
      const auto extent = snapshot<Extent>(&arena_.cells_[next_]);
      if (extent.cells == 0 || extent.cells > arena_.cells_.size() - next_) return false;
      rest_ = {arena_.head(next_), extent.cells * kCellBytes - sizeof(Extent)};
      next_ = extent.next;
      return true;
    }

    const Arena& arena_;
    Cell next_;
    std::span<std::byte> rest_;
  };

  explicit Arena(std::span<std::byte> memory) noexcept : cells_(memory) { reset(); }

  // Frees everything, touching only the two ends of the memory.
  void reset() noexcept;

  bool can_hold(std::size_t bytes) const noexcept;
  // Whether an allocation would be one extent, or extents of a kilobyte or more.
  bool can_hold_whole(std::size_t bytes) const noexcept;
  // Needs can_hold(bytes).
  Cell allocate(std::size_t bytes) noexcept;
  void release(Cell first) noexcept;
  std::size_t usable_bytes(Cell first) const noexcept;

  // Whether head(cell) may be read.
  bool contains(Cell cell) const noexcept {
    return cell != kNoCell && cell < cells_.size() - kEndCells;
  }
  std::byte* head(Cell first) const noexcept { return cells_[first].data() + sizeof(Extent); }

  std::size_t capacity_bytes() const noexcept {
    return std::size_t{cells_.size() - 1 - kEndCells} * kCellBytes;
  }
  std::size_t free_bytes() const noexcept { return std::size_t{free_cells_} * kCellBytes; }

 private:
  // Never allocated: they stop merging, and make kHeadBytes readable at any other cell.
  static constexpr std::uint32_t kEndCells = 3;
  // A free list for each length; the last takes all longer ones too.
  static constexpr std::uint32_t kFreeLists = 64;

  Extent& extent(Cell cell) const noexcept;
  Cell& previous_free(Cell cell) const noexcept;
  std::uint32_t& free_cells_before(Cell cell) const noexcept;
  std::uint64_t lists_of_at_least(std::uint32_t cells) const noexcept;
  void add_free(Cell cell, std::uint32_t cells) noexcept;
  void remove_free(Cell cell) noexcept;
  Cell take(std::uint32_t wanted_cells) noexcept;

  RelativeSpan<std::array<std::byte, kCellBytes>> cells_;
  std::uint32_t free_cells_ = 0;
  std::uint32_t free_extents_ = 0;
  std::uint64_t filled_lists_ = 0;
  std::array<Cell, kFreeLists> free_lists_{};
};

}  // namespace edgelink::cache
