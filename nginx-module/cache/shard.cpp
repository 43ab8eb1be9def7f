#include "nginx-module/cache/shard.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <mutex>

namespace edgelink::cache {
namespace {

using Found = LinkCache::Found;

static_assert(std::atomic<std::uint64_t>::is_always_lock_free, "it is shared between processes");

constexpr std::size_t kShardPerMissingByte = 32;
// A holder is usually done in less time than it takes to go to sleep, so a waiter spins first.
constexpr int kTriesBeforeSleeping = 100;

}  // namespace

class Shard::Lock {
 public:
  explicit Lock(Shard& shard) noexcept : shard_(shard) {
    for (int i = 0; i < kTriesBeforeSleeping; ++i) {
      if (acquired(pthread_mutex_trylock(&shard_.mutex_))) return;
    }
    // Only a mutex that something has overwritten can fail here.
    if (!acquired(pthread_mutex_lock(&shard_.mutex_))) std::abort();
  }
  Lock(Shard& shard, std::try_to_lock_t) noexcept : shard_(shard) {
    acquired(pthread_mutex_trylock(&shard_.mutex_));
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() {
    if (held_) pthread_mutex_unlock(&shard_.mutex_);
  }

  bool held() const noexcept { return held_; }

 private:
  bool acquired(int result) noexcept {
    if (result == EOWNERDEAD) {
      shard_.reset();
      ++shard_.resets_;
      result = pthread_mutex_consistent(&shard_.mutex_);
    }
    held_ = result == 0;
    return held_;
  }

  Shard& shard_;
  bool held_ = false;
};

// Turns away readers that overlap it. Made under the lock; the version is already odd if the last
// holder died.
class Shard::Change {
 public:
  explicit Change(Shard& shard) noexcept
      : version_(shard.version_), odd_(version_.load(std::memory_order_relaxed) | 1) {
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

Shard::Shard(std::span<std::byte> memory, bool admission, std::uint32_t max_links) noexcept
    : missing_(carve(memory, memory.size() / kShardPerMissingByte), false, Table::kUncapped),
      links_(memory, admission, max_links) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&mutex_, &attributes);
  pthread_mutexattr_destroy(&attributes);
}

Shard::Reading Shard::read(const HashedKey& key, std::int64_t now_ms, CachedLink& out) noexcept {
  if (const auto [cell, entry] = links_.find(key, &out); cell != kNoCell) {
    if (entry.lapse_generation != lapse_generation_) {
      out.fresh_until_ms = std::min(out.fresh_until_ms, lapsed_at_ms_);
    }
    return {Found::kLink, links_.wants_touch(entry) ? &links_ : nullptr, cell};
  }
  const auto [cell, entry] = missing_.find(key, &out);
  if (cell == kNoCell || now_ms >= out.fresh_until_ms) return {};
  return {Found::kMissing, missing_.wants_touch(entry) ? &missing_ : nullptr, cell};
}

Found Shard::find(const HashedKey& key, std::int64_t now_ms, CachedLink& out) noexcept {
  if (const std::uint64_t version = version_.load(std::memory_order_acquire); version % 2 == 0) {
    const auto unchanged = [&] { return version_.load(std::memory_order_relaxed) == version; };
    const Reading reading = read(key, now_ms, out);
    std::atomic_thread_fence(std::memory_order_acquire);
    if (unchanged()) {
      if (reading.table_to_touch != nullptr) {
        // A hit that goes unrecorded only makes eviction less exact, so it never waits for the
        // lock.
        const Lock lock(*this, std::try_to_lock);
        if (lock.held() && unchanged()) reading.table_to_touch->touch(reading.cell);
      }
      return reading.found;
    }
  }
  const Lock lock(*this);
  const Reading reading = read(key, now_ms, out);
  if (reading.table_to_touch != nullptr) reading.table_to_touch->touch(reading.cell);
  return reading.found;
}

LinkCache::Stored Shard::store(const HashedKey& key, const LinkRecord* link,
                               std::int64_t fresh_until_ms, const StoreGuard& guard) noexcept {
  const LinkRecord record = link != nullptr ? *link : LinkRecord{};
  Table& table = link != nullptr ? links_ : missing_;
  Table& other_table = link != nullptr ? missing_ : links_;
  Entry entry = make_entry(key, record, fresh_until_ms);

  const Lock lock(*this);
  if (!guard.allows()) return LinkCache::Stored::kRefusedByGuard;
  const Change change(*this);
  other_table.erase(key);
  if (!is_storable(key.key, record)) {
    table.erase(key);
    return LinkCache::Stored::kNotAdmitted;
  }
  entry.lapse_generation = lapse_generation_;
  table.put(key, entry, record);
  return LinkCache::Stored::kYes;
}

void Shard::drop(const HashedKey& key) noexcept {
  const Lock lock(*this);
  const Change change(*this);
  links_.erase(key);
  missing_.erase(key);
}

void Shard::drop_all_missing() noexcept {
  const Lock lock(*this);
  if (missing_.size() == 0) return;
  const Change change(*this);
  missing_.reset();
}

void Shard::lapse_all(std::int64_t now_ms) noexcept {
  const Lock lock(*this);
  const Change change(*this);
  missing_.reset();
  lapsed_at_ms_ = now_ms;
  // The generation has 8 bits. Once it wraps, an old link would pass for a current one.
  if (++lapse_generation_ == 0) links_.reset();
}

void Shard::clear() noexcept {
  const Lock lock(*this);
  if (links_.size() != 0 || missing_.size() != 0) reset();
}

void Shard::add_to(CacheStats& stats) noexcept {
  const Lock lock(*this);
  stats.links += links_.size();
  stats.missing += missing_.size();
  stats.evictions += links_.evictions();
  stats.shard_resets += resets_;
  for (const Table* table : {&links_, &missing_}) {
    stats.capacity_bytes += table->arena().capacity_bytes();
    stats.used_bytes += table->arena().capacity_bytes() - table->arena().free_bytes();
  }
}

void Shard::reset() noexcept {
  const Change change(*this);
  links_.reset();
  missing_.reset();
}

}  // namespace edgelink::cache
