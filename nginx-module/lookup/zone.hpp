#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "common/hash.hpp"
#include "nginx-module/cache/link_cache.hpp"
#include "nginx-module/lookup/counters.hpp"
#include "nginx-module/lookup/known_codes.hpp"
#include "nginx-module/lookup/log_position.hpp"
#include "nginx-module/lookup/revocations.hpp"
#include "nginx-module/lookup/shared_table.hpp"

namespace edgelink {

// Raise the first term whenever ZoneHeader or the tables change.
inline constexpr std::uint32_t kZoneLayoutVersion = 4000 + kCacheLayoutVersion;

struct ZoneHeader {
  std::uint32_t layout_version = kZoneLayoutVersion;
  std::uint64_t hash_seed = 0;
  alignas(64) LogPosition log;
  alignas(64) KnownCodesState known_codes;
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
  static bool has_current_layout(std::span<std::byte> memory) noexcept;

  // The filter of known codes has memory of its own, or none. It is as old as the zone's.
  Zone(std::span<std::byte> memory, std::span<std::byte> filter_memory) noexcept;

  HashedKey hashed(LinkKey key) const noexcept { return {key, hash_key(key, hash_seed_)}; }
  std::uint64_t hash_seed() const noexcept { return hash_seed_; }

  LinkCache& cache() noexcept { return cache_; }
  LogPosition& log() const noexcept { return header_->log; }
  ZoneCounters& counters() const noexcept { return header_->counters; }
  // Shard resets leave it alone.
  const Revocations& revocations() const noexcept { return revocations_; }
  const KnownCodes& known_codes() const noexcept { return known_codes_; }
  const SharedTable& not_found_debts() const noexcept { return not_found_debts_; }

 private:
  ZoneHeader* header_;
  std::uint64_t hash_seed_;
  Revocations revocations_;
  KnownCodes known_codes_;
  SharedTable not_found_debts_;
  LinkCache cache_;
};

}  // namespace edgelink
