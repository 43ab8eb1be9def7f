#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "common/link_key.hpp"
#include "common/link_record.hpp"
#include "common/link_rules.hpp"

namespace edgelink {

// Part of the zone's name; raise it whenever the bytes that LinkCache keeps change meaning.
inline constexpr std::uint32_t kCacheLayoutVersion = 6;

struct CacheOptions {
  bool admission = false;         // keep links that are asked for once from evicting the others
  std::uint64_t max_entries = 0;  // a cap on cached links; 0 for none
  bool journal = false;           // note each change of a link, for take_journal()
  bool preload = false;           // hold every link that fits
};

// A key with its hash_key(key, the zone's seed).
struct HashedKey {
  LinkKey key;
  std::uint64_t hash = 0;
};

// A copy of an entry. The link's texts point into buffers that are never initialised.
struct CachedLink {
  LinkRecord link;
  std::int64_t fresh_until_ms;
  std::array<char, kMaxTargetBytes> target_buffer;
  std::array<char, kMaxRulesBytes + kMaxTargetBytes> extras_buffer;  // rules, then expired_url
};

// Decides under the shard's lock whether an answer may enter. It must be quick and take no lock.
class StoreGuard {
 public:
  virtual bool allows() const noexcept = 0;

 protected:
  ~StoreGuard() = default;
};

struct OpenGuard final : StoreGuard {  // NOLINT(cppcoreguidelines-virtual-class-destructor)
  bool allows() const noexcept override { return true; }
};

struct CacheStats {
  std::uint64_t links = 0;
  std::uint64_t missing = 0;
  std::uint64_t used_bytes = 0;
  std::uint64_t capacity_bytes = 0;
  std::uint64_t evictions = 0;
  std::uint64_t shard_resets = 0;
};

// A list of keys: each is one of these marks, the key as joined() spells it, and a zero byte.
inline constexpr char kStoredMark = '+';
inline constexpr char kRevokedMark = '-';

// How far list_links() has come.
struct ListingPlace {
  std::uint32_t shard = 0;
  std::uint32_t bucket = 0;
};

// One process's view of the sharded LRU in shared memory. Times are Unix milliseconds.
class LinkCache {
 public:
  enum class Found { kNothing, kLink, kMissing };
  // kNotAdmitted is only for a key or record outside the limits in common/.
  enum class Stored { kYes, kNotAdmitted, kRefusedByGuard, kNoRoom };

  // Lays out an empty cache in `memory`, which is 64-byte aligned and at least 128 KiB long.
  static void format(std::span<std::byte> memory, const CacheOptions& options) noexcept;

  // `memory` has been formatted, perhaps by another process at another address.
  explicit LinkCache(std::span<std::byte> memory) noexcept : memory_(memory) {}

  // A link is found even when it has lapsed, to serve during an outage. A lapsed "not found" is
  // not.
  Found find(const HashedKey& key, std::int64_t now_ms, CachedLink& out,
             bool is_visit = true) noexcept;
  // Finds a link without counting that as a visit.
  bool peek(const HashedKey& key, CachedLink& out) noexcept {
    return find(key, 0, out, false) == Found::kLink;
  }

  // Starts to bring a key's entry into the processor's cache. Only its bucket tells where that is,
  // so each call asks for its own key's bucket, and for the entry of the call before.
  void prefetch(const HashedKey& key) noexcept;

  // Replaces any entry for the key, of either sort. If the guard refuses, nothing changes.
  Stored store(const HashedKey& key, const LinkRecord& link, std::int64_t fresh_until_ms,
               const StoreGuard& guard) noexcept;
  Stored store_missing(const HashedKey& key, std::int64_t fresh_until_ms,
                       const StoreGuard& guard) noexcept;

  // For a link that nobody has asked for: it evicts nothing, and is the first to be evicted. A link
  // that is there already stays as it is.
  Stored preload(const HashedKey& key, const LinkRecord& link, std::int64_t fresh_until_ms,
                 const StoreGuard& guard) noexcept;

  // A store whose guard has said yes may still be under way, so this takes the shard's lock even
  // if there is no entry. The journal notes a dropped link. It notes a revocation in any case, as
  // the disk may have the link.
  void drop(const HashedKey& key, bool is_revocation = false) noexcept;

  // These take each shard's lock in turn, briefly however large the cache is.
  void drop_all_missing() noexcept;
  void clear() noexcept;
  CacheStats stats() noexcept;

  // Appends the keys of the links that were stored or revoked since the last call. False if some
  // are missing, because a journal overflowed or a shard was emptied.
  bool take_journal(std::string& keys);
  // Appends the keys of a few hundred links, and moves `place` past them. False after the last.
  bool list_links(ListingPlace& place, std::string& keys);

 protected:
  std::span<std::byte> memory_;

 private:
  HashedKey last_prefetched_;  // only its hash
};

}  // namespace edgelink
