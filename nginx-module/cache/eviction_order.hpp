#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "nginx-module/cache/arena.hpp"
#include "nginx-module/cache/entry.hpp"
#include "nginx-module/cache/relative_span.hpp"

namespace edgelink::cache {

// Decides which of a table's entries goes next.
//
// Without admission it is an LRU that leaves an entry alone while it is in the newest quarter, so
// that hits on popular links write nothing. With admission it is S3-FIFO: a new entry waits on
// probation, and joins the main queue if it is hit there or comes back soon after its eviction.
class EvictionOrder {
 public:
  // How many used entries one insertion may pass over in search of a victim.
  static constexpr unsigned kSecondChancesPerInsert = 64;

  // Admission is on if there is any `ghost_memory`, where evicted keys are remembered.
  EvictionOrder(std::span<std::byte> ghost_memory, std::size_t capacity_bytes,
                std::uint32_t max_entries) noexcept;

  void reset() noexcept;

  // `replaced` is what the key's previous entry was, if it had one.
  void add(const Arena& arena, Cell cell, const Entry* replaced) noexcept;
  // At the end from which entries are evicted.
  void add_unvisited(const Arena& arena, Cell cell) noexcept;
  void remove(const Arena& arena, Cell cell) noexcept;

  // Whether a hit on this entry needs touch(). Needs no lock.
  bool wants_touch(const Entry& entry) const noexcept {
    if (admission()) return entry.use < kMaxUses;
    return static_cast<std::uint8_t>(epoch_ - entry.use) >= young_epochs_;
  }
  void touch(const Arena& arena, Cell cell) noexcept;

  // The entry to evict, of at least one. Spends from `second_chances`.
  Cell choose_victim(const Arena& arena, unsigned& second_chances) noexcept;

  std::uint32_t size() const noexcept { return main_.size + probation_.size; }

 private:
  static constexpr std::uint8_t kMaxUses = 3;

  struct Queue {
    Cell newest = kNoCell;
    Cell oldest = kNoCell;
    std::uint32_t size = 0;
  };

  bool admission() const noexcept { return ghosts_.size() != 0; }
  void push(const Arena& arena, Cell cell) noexcept;
  void stamp(const Arena& arena, Cell cell) noexcept;

  RelativeSpan<std::uint16_t> ghosts_;
  // An epoch ends when a fixed share of the capacity has been moved to the front.
  std::uint8_t epoch_ = 0;
  std::uint8_t young_epochs_;
  std::uint32_t epoch_entries_;
  std::size_t epoch_bytes_;

  // Hits read the fields above, so what a touch writes is on another line.
  alignas(kCacheLineBytes) Queue main_;
  Queue probation_;
  std::uint32_t moved_entries_ = 0;
  std::size_t moved_bytes_ = 0;
};

}  // namespace edgelink::cache
