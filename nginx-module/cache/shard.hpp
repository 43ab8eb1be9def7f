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
  Shard(std::span<std::byte> memory, const CacheOptions& options, std::uint32_t max_links) noexcept;

  LinkCache::Found find(const HashedKey& key, std::int64_t now_ms, CachedLink& out,
                        bool is_visit) noexcept;
  // Stores "not found" if there is no `link`.
  LinkCache::Stored store(const HashedKey& key, const LinkRecord* link, std::int64_t fresh_until_ms,
                          const StoreGuard& guard, bool is_visit = true) noexcept;
  void drop(const HashedKey& key, bool is_revocation) noexcept;
  void drop_all_missing() noexcept;
  void clear() noexcept;
  void add_to(CacheStats& stats) noexcept;
  bool take_journal(std::string& keys);
  bool list_links(std::uint32_t& bucket, std::string& keys);

 private:
  class Lock;
  class Change;

  struct Reading {
    LinkCache::Found found = LinkCache::Found::kNothing;
    Table* table_to_touch = nullptr;
    Cell cell = kNoCell;
  };

  Reading read(const HashedKey& key, std::int64_t now_ms, CachedLink& out) noexcept;
  void note(char mark, LinkKey key) noexcept;
  void reset() noexcept;

  alignas(kCacheLineBytes) std::atomic<std::uint64_t> version_ = 0;  // odd during a change

  alignas(kCacheLineBytes) pthread_mutex_t mutex_{};
  std::uint64_t resets_ = 0;
  RelativeSpan<char> journal_;
  std::uint32_t journal_bytes_ = 0;
  bool is_journal_whole_ = true;

  Table missing_;
  Table links_;
};

}  // namespace edgelink::cache
