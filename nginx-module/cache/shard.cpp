#include "nginx-module/cache/shard.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <mutex>
#include <utility>

namespace edgelink::cache {
namespace {

using Found = LinkCache::Found;

static_assert(std::atomic<std::uint64_t>::is_always_lock_free, "it is shared between processes");

constexpr std::size_t kShardPerMissingByte = 32;
constexpr std::size_t kShardPerJournalByte = 128;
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

Shard::Shard(std::span<std::byte> memory, const CacheOptions& options,
             std::uint32_t max_links) noexcept
    : journal_(carve(memory, options.journal ? memory.size() / kShardPerJournalByte : 0)),
      missing_(carve(memory, memory.size() / kShardPerMissingByte), false, Table::kUncapped),
      links_(memory, options.admission, max_links) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&mutex_, &attributes);
  pthread_mutexattr_destroy(&attributes);
}

Shard::Reading Shard::read(const HashedKey& key, std::int64_t now_ms, CachedLink& out) noexcept {
  if (const auto [cell, entry] = links_.find(key, &out); cell != kNoCell) {
    return {Found::kLink, links_.wants_touch(entry) ? &links_ : nullptr, cell};
  }
  const auto [cell, entry] = missing_.find(key, &out);
  if (cell == kNoCell || now_ms >= out.fresh_until_ms) return {};
  return {Found::kMissing, missing_.wants_touch(entry) ? &missing_ : nullptr, cell};
}

Found Shard::find(const HashedKey& key, std::int64_t now_ms, CachedLink& out,
                  bool is_visit) noexcept {
  if (const std::uint64_t version = version_.load(std::memory_order_acquire); version % 2 == 0) {
    const auto unchanged = [&] { return version_.load(std::memory_order_relaxed) == version; };
    const Reading reading = read(key, now_ms, out);
    std::atomic_thread_fence(std::memory_order_acquire);
    if (unchanged()) {
      if (is_visit && reading.table_to_touch != nullptr) {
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
  if (is_visit && reading.table_to_touch != nullptr) reading.table_to_touch->touch(reading.cell);
  return reading.found;
}

LinkCache::Stored Shard::store(const HashedKey& key, const LinkRecord* link,
                               std::int64_t fresh_until_ms, const StoreGuard& guard,
                               bool is_visit) noexcept {
  const LinkRecord record = link != nullptr ? *link : LinkRecord{};
  Table& table = link != nullptr ? links_ : missing_;
  const bool can_store = is_storable(key.key, record);
  const Entry entry = make_entry(key, record, fresh_until_ms);

  const Lock lock(*this);
  if (!guard.allows()) return LinkCache::Stored::kRefusedByGuard;
  if (!is_visit) {
    if (links_.find(key, nullptr).cell != kNoCell) return LinkCache::Stored::kYes;
    if (!links_.has_room(stored_bytes(entry, record))) return LinkCache::Stored::kNoRoom;
  }
  const Change change(*this);
  if (link != nullptr) missing_.erase(key);
  if ((link == nullptr || !can_store) && links_.erase(key)) note(kRevokedMark, key.key);
  if (!can_store) return LinkCache::Stored::kNotAdmitted;
  table.put(key, entry, record, is_visit);
  if (link != nullptr) note(kStoredMark, key.key);
  return LinkCache::Stored::kYes;
}

void Shard::drop(const HashedKey& key, bool is_revocation) noexcept {
  const Lock lock(*this);
  const Change change(*this);
  missing_.erase(key);
  if (links_.erase(key) || is_revocation) note(kRevokedMark, key.key);
}

void Shard::drop_all_missing() noexcept {
  const Lock lock(*this);
  if (missing_.size() == 0) return;
  const Change change(*this);
  missing_.reset();
}

void Shard::clear() noexcept {
  const Lock lock(*this);
  is_journal_whole_ = false;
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

bool Shard::take_journal(std::string& keys) {
  const Lock lock(*this);
  keys.append(journal_.begin(), journal_bytes_);
  journal_bytes_ = 0;
  return std::exchange(is_journal_whole_, true);
}

bool Shard::list_links(std::uint32_t& bucket, std::string& keys) {
  const Lock lock(*this);
  return links_.list(bucket, keys);
}

void Shard::note(char mark, LinkKey key) noexcept {
  const std::size_t bytes = key.domain.size() + key.code.size() + 3;
  is_journal_whole_ &= bytes <= journal_.size() - journal_bytes_;
  if (!is_journal_whole_) return;
  char* next = &journal_[journal_bytes_];
  *next++ = mark;
  next = std::ranges::copy(key.domain, next).out;
  *next++ = '/';
  *std::ranges::copy(key.code, next).out = '\0';
  journal_bytes_ += bytes;
}

void Shard::reset() noexcept {
  const Change change(*this);
  is_journal_whole_ = false;
  links_.reset();
  missing_.reset();
}

}  // namespace edgelink::cache
