#include "nginx-module/cache/link_cache.hpp"

#include <algorithm>
#include <new>

#include "nginx-module/cache/relative_span.hpp"
#include "nginx-module/cache/shard.hpp"

namespace edgelink {
namespace {

using cache::Shard;

// The memory holds this, then the shards side by side (so that they share a few pages), then each
// shard's tables.
using ShardList = cache::RelativeSpan<Shard>;

// Keys fall unevenly among small shards, and a large one is slow to empty.
constexpr std::size_t kMinShardBytes = 256 * 1024;
constexpr std::size_t kMaxShardBytes = 16 * 1024 * 1024;
constexpr std::size_t kUsualShards = 64;
constexpr std::uint64_t kMinCappedShardLinks = 4096;
// Only a capped cache has shards this large, and it could never fill them.
constexpr std::size_t kMaxCappedShardBytes = 256 * 1024 * 1024;

std::size_t shard_count(std::size_t bytes, std::uint64_t max_entries) {
  std::size_t count = std::clamp<std::size_t>(bytes / kMinShardBytes, 1, kUsualShards);
  count = std::max(count, bytes / kMaxShardBytes);
  if (max_entries == 0) return count;
  return std::clamp<std::uint64_t>(max_entries / kMinCappedShardLinks, 1, count);
}

// Shares that add up to exactly `max_entries`.
std::uint32_t shard_cap(std::uint64_t max_entries, std::size_t count, std::size_t index) {
  if (max_entries == 0) return cache::Table::kUncapped;
  const std::uint64_t share = max_entries / count + (index < max_entries % count ? 1 : 0);
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(share, cache::Table::kUncapped));
}

const ShardList& shards_in(std::span<std::byte> memory) {
  return *reinterpret_cast<const ShardList*>(memory.data());
}

// Tables pick a bucket by the hash's low half, so the shard is picked by the high half.
Shard& shard_for(std::span<std::byte> memory, const HashedKey& key) {
  return shards_in(memory).pick(static_cast<std::uint32_t>(key.hash >> 32));
}

}  // namespace

void LinkCache::format(std::span<std::byte> memory, const CacheOptions& options) noexcept {
  const std::size_t count = shard_count(memory.size(), options.max_entries);
  std::byte* const header = cache::carve(memory, sizeof(ShardList)).data();
  const auto* shards = new (header) ShardList(cache::carve(memory, count * sizeof(Shard)));
  const std::size_t lines =
      std::min(memory.size() / count, kMaxCappedShardBytes) / cache::kCacheLineBytes;
  for (std::uint32_t i = 0; i < count; ++i) {
    new (&(*shards)[i]) Shard(cache::carve(memory, lines * cache::kCacheLineBytes), options,
                              shard_cap(options.max_entries, count, i));
  }
}

LinkCache::LinkCache(std::span<std::byte> memory) noexcept : memory_(memory) {}

LinkCache::Found LinkCache::find(const HashedKey& key, std::int64_t now_ms,
                                 CachedLink& out) noexcept {
  return shard_for(memory_, key).find(key, now_ms, out, true);
}

bool LinkCache::peek(const HashedKey& key, CachedLink& out) noexcept {
  return shard_for(memory_, key).find(key, 0, out, false) == Found::kLink;
}

LinkCache::Stored LinkCache::store(const HashedKey& key, const LinkRecord& link,
                                   std::int64_t fresh_until_ms, const StoreGuard& guard) noexcept {
  return shard_for(memory_, key).store(key, &link, fresh_until_ms, guard);
}

LinkCache::Stored LinkCache::store_missing(const HashedKey& key, std::int64_t fresh_until_ms,
                                           const StoreGuard& guard) noexcept {
  return shard_for(memory_, key).store(key, nullptr, fresh_until_ms, guard);
}

LinkCache::Stored LinkCache::preload(const HashedKey& key, const LinkRecord& link,
                                     std::int64_t fresh_until_ms,
                                     const StoreGuard& guard) noexcept {
  return shard_for(memory_, key).store(key, &link, fresh_until_ms, guard, false);
}

void LinkCache::drop(const HashedKey& key, bool is_revocation) noexcept {
  shard_for(memory_, key).drop(key, is_revocation);
}

void LinkCache::drop_all_missing() noexcept {
  for (Shard& shard : shards_in(memory_)) {
    shard.drop_all_missing();
  }
}

void LinkCache::clear() noexcept {
  for (Shard& shard : shards_in(memory_)) {
    shard.clear();
  }
}

CacheStats LinkCache::stats() noexcept {
  CacheStats stats;
  for (Shard& shard : shards_in(memory_)) {
    shard.add_to(stats);
  }
  return stats;
}

bool LinkCache::take_journal(std::string& keys) {
  bool is_whole = true;
  for (Shard& shard : shards_in(memory_)) {
    is_whole &= shard.take_journal(keys);
  }
  return is_whole;
}

bool LinkCache::list_links(ListingPlace& place, std::string& keys) {
  const ShardList& shards = shards_in(memory_);
  if (!shards[place.shard].list_links(place.bucket, keys)) place = {place.shard + 1, 0};
  return place.shard < shards.size();
}

}  // namespace edgelink
