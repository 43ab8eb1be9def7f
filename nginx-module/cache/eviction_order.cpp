#include "nginx-module/cache/eviction_order.hpp"

#include <algorithm>

namespace edgelink::cache {
namespace {

constexpr std::uint32_t kEpochsPerCapacity = 16;
constexpr std::uint8_t kYoungEpochs = kEpochsPerCapacity / 4;
// A table capped at fewer entries than this is an exact LRU.
constexpr std::uint32_t kFewEntries = 256;
constexpr std::uint32_t kEntriesPerProbationer = 10;

// Never 0, which marks an empty slot.
std::uint16_t ghost_of(const Entry& entry) {
  return static_cast<std::uint16_t>(entry.hash | 0x8000);
}

}  // namespace

EvictionOrder::EvictionOrder(std::span<std::byte> ghost_memory, std::size_t capacity_bytes,
                             std::uint32_t max_entries) noexcept
    : ghosts_(ghost_memory),
      young_epochs_(max_entries < kFewEntries ? 0 : kYoungEpochs),
      epoch_entries_(max_entries / kEpochsPerCapacity),
      epoch_bytes_(capacity_bytes / kEpochsPerCapacity) {}

void EvictionOrder::reset() noexcept {
  main_ = probation_ = {};
  std::fill(ghosts_.begin(), ghosts_.end(), 0);
}

void EvictionOrder::add(const Arena& arena, Cell cell, const Entry* replaced) noexcept {
  Entry& entry = entry_at(arena, cell);
  if (!admission()) {
    stamp(arena, cell);
  } else if (replaced != nullptr) {
    entry.on_probation = replaced->on_probation;
    entry.use = replaced->use;
  } else if (std::uint16_t& ghost = ghosts_.pick(entry.hash); ghost == ghost_of(entry)) {
    ghost = 0;
  } else {
    entry.on_probation = 1;
  }
  push(arena, cell);
}

void EvictionOrder::add_unvisited(const Arena& arena, Cell cell) noexcept {
  Entry& entry = entry_at(arena, cell);
  entry.on_probation = admission();
  entry.use = admission() ? 0 : epoch_ - kYoungEpochs;
  Queue& queue = entry.on_probation ? probation_ : main_;
  entry.newer = queue.oldest;
  entry.older = kNoCell;
  (queue.oldest == kNoCell ? queue.newest : entry_at(arena, queue.oldest).older) = cell;
  queue.oldest = cell;
  ++queue.size;
}

void EvictionOrder::remove(const Arena& arena, Cell cell) noexcept {
  const Entry& entry = entry_at(arena, cell);
  Queue& queue = entry.on_probation ? probation_ : main_;
  (entry.newer == kNoCell ? queue.newest : entry_at(arena, entry.newer).older) = entry.older;
  (entry.older == kNoCell ? queue.oldest : entry_at(arena, entry.older).newer) = entry.newer;
  --queue.size;
}

void EvictionOrder::touch(const Arena& arena, Cell cell) noexcept {
  Entry& entry = entry_at(arena, cell);
  if (admission() && !entry.on_probation) {
    if (entry.use < kMaxUses) ++entry.use;
    return;
  }
  remove(arena, cell);
  entry.on_probation = 0;
  if (!admission()) stamp(arena, cell);
  push(arena, cell);
}

Cell EvictionOrder::choose_victim(const Arena& arena, unsigned& second_chances) noexcept {
  if (!admission()) return main_.oldest;
  if (probation_.size <= size() / kEntriesPerProbationer) {
    for (; second_chances > 0; --second_chances) {
      const Cell oldest = main_.oldest;
      Entry& entry = entry_at(arena, oldest);
      if (entry.use == 0) return oldest;
      --entry.use;
      remove(arena, oldest);
      push(arena, oldest);
    }
    if (probation_.size == 0) return main_.oldest;
  }
  const Entry& victim = entry_at(arena, probation_.oldest);
  ghosts_.pick(victim.hash) = ghost_of(victim);
  return probation_.oldest;
}

void EvictionOrder::push(const Arena& arena, Cell cell) noexcept {
  Entry& entry = entry_at(arena, cell);
  Queue& queue = entry.on_probation ? probation_ : main_;
  entry.newer = kNoCell;
  entry.older = queue.newest;
  (queue.newest == kNoCell ? queue.oldest : entry_at(arena, queue.newest).newer) = cell;
  queue.newest = cell;
  ++queue.size;
}

void EvictionOrder::stamp(const Arena& arena, Cell cell) noexcept {
  Entry& entry = entry_at(arena, cell);
  entry.use = epoch_;
  moved_bytes_ += stored_bytes(arena, cell);
  if (++moved_entries_ >= epoch_entries_ || moved_bytes_ >= epoch_bytes_) {
    ++epoch_;
    moved_entries_ = 0;
    moved_bytes_ = 0;
  }
}

}  // namespace edgelink::cache
