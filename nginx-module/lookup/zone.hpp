#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "nginx-module/cache/link_cache.hpp"
#include "nginx-module/lookup/counters.hpp"
#include "nginx-module/lookup/known_codes.hpp"
#include "nginx-module/lookup/revocations.hpp"
#include "nginx-module/lookup/timing.hpp"

namespace edgelink {

// Part of the zone's name. Raise the first term whenever ZoneHeader or the tables change.
inline constexpr std::uint32_t kZoneLayoutVersion = 7000 + kCacheLayoutVersion;

// How far a Preload has come. Loads are numbered as in KnownCodesState.
struct PreloadProgress {
  SharedNumber begun_load{0};
  SharedNumber load_without_room{0};
  SharedNumber load_with_bad_row{0};
  // The cache's counts when that load began. If either rises, it has lost links.
  SharedNumber evictions{0};
  SharedNumber shard_resets{0};
  // The links of the changes up to here have been fetched.
  SharedNumber fetched_through{0};
  // When the last page of the log came, by the steady clock, or 0 if it left changes out.
  SharedNumber kept_up_at_ms{0};
};

// What the zone knows of its state on disk.
struct SavedState {
  std::atomic<bool> is_new{true};  // nobody has looked for a state yet
  // No revocation up to here can come back from the disk.
  SharedNumber seq{0};
  // Removing an outdated file has failed. Even if it seems to be gone, a reboot may bring it back.
  std::atomic<bool> is_in_doubt{false};
  // By the steady clock; 0 unless the zone began from the state.
  SharedNumber restored_at_ms{0};
  // The checksum of the header of the file that a new writer may go on appending to, or 0.
  SharedNumber header_checksum{0};
  SharedNumber bytes{0};
};

struct ZoneHeader {
  std::uint64_t hash_seed = 0;
  std::size_t bytes = 0;
  CacheOptions options;
  alignas(64) LogPosition log;
  alignas(64) KnownCodesState known_codes;
  alignas(64) PreloadProgress preload;
  alignas(64) SavedState saved;
  ZoneCounters counters;
};

// One process's view of the shared zone: a header, two fixed tables, then the cache.
class Zone {
 public:
  // Each table takes this fraction of the zone.
  static constexpr std::size_t kTableShare = 128;

  // `memory` is 64-byte aligned, and leaves the cache at least 128 KiB.
  static void format(std::span<std::byte> memory, const CacheOptions& options,
                     std::uint64_t hash_seed, std::int64_t steady_ms) noexcept;

  // The filter of known codes has memory of its own, or none, which was made along with `memory`.
  Zone(std::span<std::byte> memory, std::span<std::byte> filter_memory) noexcept;

  HashedKey hashed(LinkKey key) const noexcept { return {key, hash_key(key, hash_seed_)}; }
  std::uint64_t hash_seed() const noexcept { return hash_seed_; }
  // Only for an empty zone that no other process uses yet.
  void set_hash_seed(std::uint64_t seed) noexcept { header_->hash_seed = hash_seed_ = seed; }
  std::size_t bytes() const noexcept { return header_->bytes; }
  const CacheOptions& options() const noexcept { return header_->options; }

  // The seq that proofs may count on, even if the edge is killed now.
  std::int64_t saved_seq() const noexcept {
    const std::int64_t cursor = log().cursor;
    return options().journal ? std::min(cursor, saved().seq.load()) : cursor;
  }
  // Whether the zone began from its state, and has yet to catch up with the primary.
  bool is_unchecked() const noexcept {
    return saved().restored_at_ms != 0 && log().caught_up_at_ms < saved().restored_at_ms;
  }

  LinkCache& cache() noexcept { return cache_; }
  LogPosition& log() const noexcept { return header_->log; }
  ZoneCounters& counters() const noexcept { return header_->counters; }
  PreloadProgress& preload() const noexcept { return header_->preload; }
  SavedState& saved() const noexcept { return header_->saved; }
  // Shard resets leave it alone.
  const Revocations& revocations() const noexcept { return revocations_; }
  const KnownCodes& known_codes() const noexcept { return known_codes_; }
  std::span<SharedNumber> not_found_debts() const noexcept { return not_found_debts_; }

 private:
  ZoneHeader* header_;
  std::uint64_t hash_seed_;
  Revocations revocations_;
  KnownCodes known_codes_;
  std::span<SharedNumber> not_found_debts_;
  LinkCache cache_;
};

}  // namespace edgelink
