#pragma once

#include <cstddef>
#include <cstdint>

#include "nginx-module/cache/arena.hpp"
#include "nginx-module/cache/link_cache.hpp"

namespace edgelink::cache {

// The head of a stored link. After it come the domain, the code, the expiry and CDN lifetime if it
// has them, any EntryExtras, rules and expired_url, and the target. A 7-byte code with a 100-byte
// target takes 144 bytes of the arena.
#pragma pack(push, 4)
struct Entry {
  Cell next_in_bucket;
  Cell newer;
  Cell older;
  std::uint32_t hash;
  std::uint64_t fresh_until_ms : 43;
  std::uint64_t target_bytes : 13;
  std::uint64_t code_bytes : 8;
  std::uint8_t domain_bytes;
  std::uint8_t use;  // the eviction policy's note
  std::uint8_t on_probation : 1;
  std::uint8_t status_index : 3;
  std::uint8_t has_extras : 1;
  std::uint8_t forward_query : 1;
  std::uint8_t has_expiry : 1;
  std::uint8_t has_cdn_ttl : 1;
};

struct EntryExtras {
  std::int64_t starts_at_ms;
  std::uint16_t rules_bytes;
  std::uint16_t expired_url_bytes : 14;
  std::uint16_t replace_query : 1;
  std::uint16_t forward_path : 1;
};
#pragma pack(pop)
static_assert(sizeof(Entry) == 28 && sizeof(Entry) <= Arena::kHeadBytes);

inline Entry& entry_at(const Arena& arena, Cell cell) noexcept {
  return *reinterpret_cast<Entry*>(arena.head(cell));
}

// Whether an Entry can describe this link.
bool is_storable(LinkKey key, const LinkRecord& link) noexcept;

// The length of an entry that is about to be written, and of one that has been.
std::size_t stored_bytes(const Entry& entry, const LinkRecord& link) noexcept;
std::size_t stored_bytes(const Arena& arena, Cell cell) noexcept;

Entry make_entry(const HashedKey& key, const LinkRecord& link,
                 std::int64_t fresh_until_ms) noexcept;

// `cell` is an allocation of stored_bytes().
void write_entry(Arena& arena, Cell cell, const Entry& entry, LinkKey key,
                 const LinkRecord& link) noexcept;

// Whether the entry at `cell`, of which `entry` is a snapshot, is for `key`. If so, and there is an
// `out`, copies the link there. Safe on memory that is being changed.
bool read_entry(const Arena& arena, Cell cell, const Entry& entry, LinkKey key,
                CachedLink* out) noexcept;

}  // namespace edgelink::cache
