#include "nginx-module/cache/link_cache.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <mutex>
#include <new>
#include <utility>

#include "nginx-module/cache/table.hpp"

namespace edgelink {
namespace {

using cache::carve;
using cache::kCacheLineBytes;
using cache::kNoCell;
using cache::Table;
using Found = LinkCache::Found;
using Stored = LinkCache::Stored;

// Keys fall unevenly among small shards, and a large one is slow to empty.
constexpr std::size_t kMinShardBytes = 256 * 1024;
constexpr std::size_t kMaxShardBytes = 16 * 1024 * 1024;
constexpr std::size_t kUsualShards = 64;
constexpr std::uint64_t kMinCappedShardLinks = 4096;
// Only a cache with max_entries has shards this large, and it could never fill them.
constexpr std::size_t kMaxCappedShardBytes = 256 * 1024 * 1024;

constexpr std::size_t kShardPerMissingByte = 32;
constexpr std::size_t kShardPerJournalByte = 128;
// A holder is usually done in less time than it takes to go to sleep, so a waiter spins first.
constexpr int kTriesBeforeSleeping = 100;

static_assert(std::atomic<std::uint64_t>::is_always_lock_free, "it is shared between processes");

// Makes a shard's version odd while it lasts, so that readers discard what they copied meanwhile.
// The version is already odd if the last holder of the lock died.
class Change {
 public:
  explicit Change(std::atomic<std::uint64_t>& version) noexcept
      : version_(version), odd_(version_.load(std::memory_order_relaxed) | 1) {
    version_.store(odd_, std::memory_order_relaxed);
    std::atomic_thread_fence(std::memory_order_release);
  }
  Change(const Change&) = delete;
  Change& operator=(const Change&) = delete;
  ~Change() { version_.store(odd_ + 1, std::memory_order_release); }

 private:
  std::atomic<std::uint64_t>& version_;
  std::uint64_t odd_;
};

// A share of the keys: their links, their "not found" entries, and the lock over both.
//
// Writers hold a robust mutex, and whoever finds its owner dead empties the shard. A reader takes
// no lock: it copies the entry out and keeps the copy if the shard's version did not change
// meanwhile. So workers that serve the same link share its cache lines and do not take turns.
struct Shard {
  Shard(std::span<std::byte> memory, const CacheOptions& options, std::uint32_t max_links) noexcept
      : is_preloaded(options.preload),
        journal(carve(memory, options.journal ? memory.size() / kShardPerJournalByte : 0)),
        missing(carve(memory, memory.size() / kShardPerMissingByte), false, Table::kUncapped),
        links(memory, options.admission, max_links) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
  }

  void lock() noexcept {
    for (int i = 0; i < kTriesBeforeSleeping; ++i) {
      if (try_lock()) return;
    }
    // Only a mutex that something has overwritten can fail here.
    if (!is_acquired(pthread_mutex_lock(&mutex))) std::abort();
  }
  bool try_lock() noexcept { return is_acquired(pthread_mutex_trylock(&mutex)); }
  void unlock() noexcept { pthread_mutex_unlock(&mutex); }

  bool is_acquired(int result) noexcept {
    if (result != EOWNERDEAD) return result == 0;
    reset();
    ++resets;
    return pthread_mutex_consistent(&mutex) == 0;
  }

  void reset() noexcept {
    const Change change(version);
    is_journal_whole = false;
    links.reset();
    missing.reset();
  }

  void note_in_journal(char mark, LinkKey key) noexcept {
    const std::size_t bytes = key.domain.size() + key.code.size() + 3;
    is_journal_whole &= bytes <= journal.size() - journal_bytes;
    if (!is_journal_whole) return;
    char* next = &journal[journal_bytes];
    *next++ = mark;
    next = std::ranges::copy(key.domain, next).out;
    *next++ = '/';
    *std::ranges::copy(key.code, next).out = '\0';
    journal_bytes += bytes;
  }

  alignas(kCacheLineBytes) std::atomic<std::uint64_t> version = 0;
  const bool is_preloaded;

  alignas(kCacheLineBytes) pthread_mutex_t mutex{};
  std::uint64_t resets = 0;
  cache::RelativeSpan<char> journal;
  std::uint32_t journal_bytes = 0;
  bool is_journal_whole = true;

  Table missing;
  Table links;
};

// The memory holds this, then the shards side by side (so that they share a few pages), then each
// shard's tables.
using ShardList = cache::RelativeSpan<Shard>;

const ShardList& shards_in(std::span<std::byte> memory) {
  return *reinterpret_cast<const ShardList*>(memory.data());
}

// Tables pick a bucket by the hash's low half, so the shard is picked by the high half.
Shard& shard_for(std::span<std::byte> memory, const HashedKey& key) {
  return shards_in(memory).pick(static_cast<std::uint32_t>(key.hash >> 32));
}

std::size_t shard_count(std::size_t bytes, std::uint64_t max_entries) {
  std::size_t count = std::clamp<std::size_t>(bytes / kMinShardBytes, 1, kUsualShards);
  count = std::max(count, bytes / kMaxShardBytes);
  if (max_entries == 0) return count;
  return std::clamp<std::uint64_t>(max_entries / kMinCappedShardLinks, 1, count);
}

// Shares that add up to exactly `max_entries`.
std::uint32_t shard_cap(std::uint64_t max_entries, std::size_t count, std::size_t index) {
  if (max_entries == 0) return Table::kUncapped;
  const std::uint64_t share = max_entries / count + (index < max_entries % count ? 1 : 0);
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(share, Table::kUncapped));
}

struct Reading {
  Found found = Found::kNothing;
  Table* table_to_touch = nullptr;
  cache::Cell cell = kNoCell;
};

Reading read_shard(Shard& shard, const HashedKey& key, std::int64_t now_ms, CachedLink& out) {
  if (const auto [cell, entry] = shard.links.find(key, &out); cell != kNoCell) {
    // A touch waits for memory three more times, and only eviction needs it. A preloading zone is
    // meant never to evict, so it records hits only once it is down to its spare room.
    const bool touches =
        shard.links.wants_touch(entry) && !(shard.is_preloaded && shard.links.has_room(0));
    return {Found::kLink, touches ? &shard.links : nullptr, cell};
  }
  const auto [cell, entry] = shard.missing.find(key, &out);
  if (cell == kNoCell || now_ms >= out.fresh_until_ms) return {};
  return {Found::kMissing, shard.missing.wants_touch(entry) ? &shard.missing : nullptr, cell};
}

// Needs the lock. A link that cannot be stored still ends the key's former one.
Stored put_link(Shard& shard, const HashedKey& key, const LinkRecord& link,
                std::int64_t fresh_until_ms, bool is_visit) {
  const Change change(shard.version);
  shard.missing.erase(key);
  if (!cache::is_storable(key.key, link)) {
    if (shard.links.erase(key)) shard.note_in_journal(kRevokedMark, key.key);
    return Stored::kNotAdmitted;
  }
  shard.links.put(key, link, fresh_until_ms, is_visit);
  shard.note_in_journal(kStoredMark, key.key);
  return Stored::kYes;
}

}  // namespace

void LinkCache::format(std::span<std::byte> memory, const CacheOptions& options) noexcept {
  const std::size_t count = shard_count(memory.size(), options.max_entries);
  std::byte* const header = carve(memory, sizeof(ShardList)).data();
  const auto* shards = new (header) ShardList(carve(memory, count * sizeof(Shard)));
  const std::size_t lines = std::min(memory.size() / count, kMaxCappedShardBytes) / kCacheLineBytes;
  for (std::uint32_t i = 0; i < count; ++i) {
    new (&(*shards)[i]) Shard(carve(memory, lines * kCacheLineBytes), options,
                              shard_cap(options.max_entries, count, i));
  }
}

void LinkCache::prefetch(const HashedKey& key) noexcept {
  const HashedKey last = std::exchange(last_prefetched_, {.hash = key.hash});
  shard_for(memory_, key).links.prefetch_bucket(key);
  shard_for(memory_, last).links.prefetch_entry(last);
}

Found LinkCache::find(const HashedKey& key, std::int64_t now_ms, CachedLink& out,
                      bool is_visit) noexcept {
  Shard& shard = shard_for(memory_, key);
  const std::uint64_t version = shard.version.load(std::memory_order_acquire);
  if (version % 2 == 0) {
    const auto unchanged = [&] { return shard.version.load(std::memory_order_relaxed) == version; };
    const Reading reading = read_shard(shard, key, now_ms, out);
    std::atomic_thread_fence(std::memory_order_acquire);
    if (unchanged()) {
      if (!is_visit || reading.table_to_touch == nullptr) return reading.found;
      // A hit that goes unrecorded only makes eviction less exact, so it never waits for the lock.
      const std::unique_lock lock(shard, std::try_to_lock);
      if (lock && unchanged()) reading.table_to_touch->touch(reading.cell);
      return reading.found;
    }
  }
  const std::lock_guard lock(shard);
  const Reading reading = read_shard(shard, key, now_ms, out);
  if (is_visit && reading.table_to_touch != nullptr) reading.table_to_touch->touch(reading.cell);
  return reading.found;
}

Stored LinkCache::store(const HashedKey& key, const LinkRecord& link, std::int64_t fresh_until_ms,
                        const StoreGuard& guard) noexcept {
  Shard& shard = shard_for(memory_, key);
  const std::lock_guard lock(shard);
  if (!guard.allows()) return Stored::kRefusedByGuard;
  return put_link(shard, key, link, fresh_until_ms, true);
}

Stored LinkCache::preload(const HashedKey& key, const LinkRecord& link, std::int64_t fresh_until_ms,
                          const StoreGuard& guard) noexcept {
  Shard& shard = shard_for(memory_, key);
  const std::lock_guard lock(shard);
  if (!guard.allows()) return Stored::kRefusedByGuard;
  if (shard.links.find(key, nullptr).cell != kNoCell) return Stored::kYes;
  if (!shard.links.has_room(cache::stored_bytes(key.key, link))) return Stored::kNoRoom;
  return put_link(shard, key, link, fresh_until_ms, false);
}

Stored LinkCache::store_missing(const HashedKey& key, std::int64_t fresh_until_ms,
                                const StoreGuard& guard) noexcept {
  Shard& shard = shard_for(memory_, key);
  const std::lock_guard lock(shard);
  if (!guard.allows()) return Stored::kRefusedByGuard;
  if (!cache::is_storable(key.key, {})) return Stored::kNotAdmitted;
  const Change change(shard.version);
  if (shard.links.erase(key)) shard.note_in_journal(kRevokedMark, key.key);
  shard.missing.put(key, {}, fresh_until_ms, true);
  return Stored::kYes;
}

void LinkCache::drop(const HashedKey& key, bool is_revocation) noexcept {
  Shard& shard = shard_for(memory_, key);
  const std::lock_guard lock(shard);
  const Change change(shard.version);
  shard.missing.erase(key);
  if (shard.links.erase(key) || is_revocation) shard.note_in_journal(kRevokedMark, key.key);
}

void LinkCache::drop_all_missing() noexcept {
  for (Shard& shard : shards_in(memory_)) {
    const std::lock_guard lock(shard);
    if (shard.missing.size() == 0) continue;
    const Change change(shard.version);
    shard.missing.reset();
  }
}

void LinkCache::clear() noexcept {
  for (Shard& shard : shards_in(memory_)) {
    const std::lock_guard lock(shard);
    shard.is_journal_whole = false;
    if (shard.links.size() != 0 || shard.missing.size() != 0) shard.reset();
  }
}

CacheStats LinkCache::stats() noexcept {
  CacheStats stats;
  for (Shard& shard : shards_in(memory_)) {
    const std::lock_guard lock(shard);
    stats.links += shard.links.size();
    stats.missing += shard.missing.size();
    stats.evictions += shard.links.evictions();
    stats.shard_resets += shard.resets;
    for (const Table* table : {&shard.links, &shard.missing}) {
      stats.capacity_bytes += table->arena().capacity_bytes();
      stats.used_bytes += table->arena().capacity_bytes() - table->arena().free_bytes();
    }
  }
  return stats;
}

bool LinkCache::take_journal(std::string& keys) {
  bool is_whole = true;
  for (Shard& shard : shards_in(memory_)) {
    const std::lock_guard lock(shard);
    keys.append(shard.journal.begin(), shard.journal_bytes);
    shard.journal_bytes = 0;
    is_whole &= std::exchange(shard.is_journal_whole, true);
  }
  return is_whole;
}

bool LinkCache::list_links(ListingPlace& place, std::string& keys) {
  Shard& shard = shards_in(memory_)[place.shard];
  const std::lock_guard lock(shard);
  if (!shard.links.list(place.bucket, keys)) place = {place.shard + 1, 0};
  return place.shard < shards_in(memory_).size();
}

}  // namespace edgelink
