#pragma once

#include <atomic>
#include <cstdint>
#include <span>

namespace edgelink {

using SharedNumber = std::atomic<std::int64_t>;
static_assert(SharedNumber::is_always_lock_free);

inline void raise_to(SharedNumber& number, std::int64_t least) noexcept {
  std::int64_t seen = number.load();
  while (seen < least && !number.compare_exchange_weak(seen, least)) {
  }
}

// A fixed table of numbers in the zone, indexed by hash. Keys that collide share a number.
class SharedTable {
 public:
  explicit SharedTable(std::span<SharedNumber> slots) noexcept : slots_(slots) {}

  SharedNumber& operator[](std::uint64_t hash) const noexcept {
    return slots_[hash % slots_.size()];
  }

  void clear() const noexcept {
    for (SharedNumber& slot : slots_) {
      slot.store(0, std::memory_order_relaxed);
    }
  }

 private:
  std::span<SharedNumber> slots_;
};

}  // namespace edgelink
