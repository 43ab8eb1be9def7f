#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include "nginx-module/cache/arena.hpp"
#include "nginx-module/cache/entry.hpp"
#include "nginx-module/cache/eviction_order.hpp"
#include "nginx-module/cache/link_cache.hpp"
#include "nginx-module/cache/relative_span.hpp"

namespace edgelink::cache {

// A hash table of entries in a fixed piece of memory, which evicts to make room. It has no lock.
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

  // Copies the link to `out`, if given. Beside a writer the result is meaningless, but it does
  // return and touches nothing outside the table.
  Match find(const HashedKey& key, CachedLink* out) const noexcept;

  bool wants_touch(const Entry& entry) const noexcept { return order_.wants_touch(entry); }
  // Records a hit. It changes nothing that find() depends on.
  void touch(Cell cell) noexcept { order_.touch(arena_, cell); }

  // Whether an entry of this length can be put without an eviction.
  bool has_room(std::size_t bytes) const noexcept;
  void put(const HashedKey& key, const Entry& entry, const LinkRecord& link,
           bool is_visit) noexcept;
  bool erase(const HashedKey& key) noexcept;
  // As LinkCache::list_links().
  bool list(std::uint32_t& bucket, std::string& keys) const;

  std::uint32_t size() const noexcept { return order_.size(); }
  std::uint64_t evictions() const noexcept { return evictions_; }
  const Arena& arena() const noexcept { return arena_; }

 private:
  struct Parts {
    std::span<std::byte> buckets, ghosts, arena;
  };

  static Parts divide(std::span<std::byte> memory, bool admission,
                      std::uint32_t max_entries) noexcept;
  Table(const Parts& parts, std::uint32_t max_entries) noexcept;

  void make_room(std::size_t bytes) noexcept;
  void remove(Cell cell) noexcept;

  RelativeSpan<Cell> buckets_;
  Arena arena_;
  std::uint32_t max_entries_;
  std::uint64_t evictions_ = 0;
  EvictionOrder order_;
};

}  // namespace edgelink::cache
