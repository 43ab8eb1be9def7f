#pragma once

#include <pthread.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "nginx-module/cache/link_cache.hpp"
#include "nginx-module/cache/relative_span.hpp"
#include "nginx-module/cache/table.hpp"

namespace edgelink::cache {

// A share of the keys: their links, their "not found" entries, and the lock over both.
//
// Writers hold a robust mutex, and whoever finds its owner dead empties the shard. A reader takes
// no lock: it copies the entry out and keeps the copy if the shard's version did not change
// meanwhile. So workers that serve the same link share its cache lines and do not take turns.
class Shard {
 public:
  Shard(std::span<std::byte> memory, bool admission, std::uint32_t max_links) noexcept;

  LinkCache::Found find(const HashedKey& key, std::int64_t now_ms, CachedLink& out) noexcept;
  // Stores "not found" if there is no `link`.
  LinkCache::Stored store(const HashedKey& key, const LinkRecord* link, std::int64_t fresh_until_ms,
                          const StoreGuard& guard) noexcept;
  void drop(const HashedKey& key) noexcept;
  void drop_all_missing() noexcept;
  void lapse_all(std::int64_t now_ms) noexcept;
  void clear() noexcept;
  void add_to(CacheStats& stats) noexcept;

 private:
  class Lock;
  class Change;

  struct Reading {
    LinkCache::Found found = LinkCache::Found::kNothing;
    Table* table_to_touch = nullptr;
    Cell cell = kNoCell;
  };

  Reading read(const HashedKey& key, std::int64_t now_ms, CachedLink& out) noexcept;
  void reset() noexcept;

  alignas(kCacheLineBytes) std::atomic<std::uint64_t> version_ = 0;  // odd during a change
  // A link stored in an earlier generation is fresh until lapsed_at_ms_ at the latest.
  std::uint8_t lapse_generation_ = 0;
  std::int64_t lapsed_at_ms_ = 0;

  alignas(kCacheLineBytes) pthread_mutex_t mutex_{};
  std::uint64_t resets_ = 0;

  Table missing_;
  Table links_;
};

}  // namespace edgelink::cache
