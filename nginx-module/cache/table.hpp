#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include "nginx-module/cache/entry.hpp"

namespace edgelink::cache {

// A hash table of entries in a fixed amount of memory, which evicts to make room. It has no lock.
//
// Without admission it is an LRU that leaves an entry alone while it is in the newest quarter, so
// that hits on popular links write nothing. With admission it is S3-FIFO: a new entry waits on
// probation, and joins the main queue if it is hit there or comes back soon after its eviction.
class Table {
 public:
  static constexpr std::uint32_t kUncapped = std::numeric_limits<std::uint32_t>::max();

  struct Match {
    Cell cell = kNoCell;
    Entry entry;
  };

  // `memory` must have room for the longest entry that will be put.
  Table(std::span<std::byte> memory, bool admission, std::uint32_t max_entries) noexcept;

  void reset() noexcept;

  // Copies the link to `out`, if given. While a writer is at work the result is meaningless, but
  // the call still returns, and reads nothing outside the table.
  Match find(const HashedKey& key, CachedLink* out) const noexcept;

  // These need no lock either. The second reads the bucket, and fetches its first entry.
  void prefetch_bucket(const HashedKey& key) const noexcept { __builtin_prefetch(&bucket_of(key)); }
  void prefetch_entry(const HashedKey& key) const noexcept {
    prefetch(snapshot<Cell>(&bucket_of(key)));
  }

  // Whether a hit on this entry needs touch(). Needs no lock.
  bool wants_touch(const Entry& entry) const noexcept {
    if (admission()) return entry.use < kMaxUses;
    return static_cast<std::uint8_t>(epoch_ - entry.use) >= young_epochs_;
  }
  // Records a hit. It changes nothing that find() depends on.
  void touch(Cell cell) noexcept;

  // Whether an entry of this length can be put without an eviction.
  bool has_room(std::size_t bytes) const noexcept;
  // A link that nobody has visited is the first to be evicted.
  void put(const HashedKey& key, const LinkRecord& link, std::int64_t fresh_until_ms,
           bool is_visit) noexcept;
  bool erase(const HashedKey& key) noexcept;
  // As LinkCache::list_links().
  bool list(std::uint32_t& bucket, std::string& keys) const;

  std::uint32_t size() const noexcept { return main_.size + probation_.size; }
  std::uint64_t evictions() const noexcept { return evictions_; }
  const Arena& arena() const noexcept { return arena_; }

 private:
  static constexpr std::uint8_t kMaxUses = 3;

  struct Queue {
    Cell newest = kNoCell;
    Cell oldest = kNoCell;
    std::uint32_t size = 0;
  };

  bool admission() const noexcept { return ghosts_.size() != 0; }
  Entry& at(Cell cell) const noexcept { return *reinterpret_cast<Entry*>(arena_.head(cell)); }
  Cell& bucket_of(const HashedKey& key) const noexcept {
    return buckets_.pick(static_cast<std::uint32_t>(key.hash));
  }
  // A typical entry lies on three cache lines.
  void prefetch(Cell cell) const noexcept {
    if (!arena_.contains(cell)) return;
    const std::byte* head = arena_.head(cell);
    __builtin_prefetch(head);
    __builtin_prefetch(head + kCacheLineBytes);
    __builtin_prefetch(head + 2 * kCacheLineBytes);
    // GCC drops calls to a function that does nothing but prefetch.
    asm volatile("");
  }
  void make_room(std::size_t bytes) noexcept;
  Cell choose_victim(unsigned& second_chances) noexcept;
  void remove(Cell cell) noexcept;
  void enqueue(Cell cell, bool as_newest = true) noexcept;
  void dequeue(Cell cell) noexcept;
  void stamp(Cell cell) noexcept;

  RelativeSpan<Cell> buckets_;
  RelativeSpan<std::uint16_t> ghosts_;  // some bits of the hashes of keys evicted from probation
  // The LRU's clock. An epoch ends when a fixed share of the capacity has been moved to the front.
  std::uint8_t epoch_ = 0;
  std::uint8_t young_epochs_;
  std::uint32_t max_entries_;
  Arena arena_;

  // Hits read the fields above, so what a touch writes is on another cache line.
  alignas(kCacheLineBytes) Queue main_;
  Queue probation_;
  std::uint32_t moved_entries_ = 0;
  std::size_t moved_bytes_ = 0;
  std::uint64_t evictions_ = 0;
};

}  // namespace edgelink::cache
