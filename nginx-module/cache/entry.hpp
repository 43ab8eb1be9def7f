#pragma once

#include <cstddef>
#include <cstdint>

#include "nginx-module/cache/arena.hpp"
#include "nginx-module/cache/link_cache.hpp"

namespace edgelink::cache {

// The head of a stored link. After it come the domain, the code, the expiry and CDN lifetime if it
// has them, any extras, rules and expired_url, and the target. A 7-byte code with a 100-byte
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
  std::uint8_t use;  // with admission, its recent hits; without, the epoch of its last move
  std::uint8_t on_probation : 1;
  std::uint8_t status_index : 3;
  std::uint8_t has_extras : 1;
  std::uint8_t forward_query : 1;
  std::uint8_t has_expiry : 1;
  std::uint8_t has_cdn_ttl : 1;
};
#pragma pack(pop)
static_assert(sizeof(Entry) == 28 && sizeof(Entry) <= Arena::kHeadBytes);

// Whether an Entry can describe this link.
bool is_storable(LinkKey key, const LinkRecord& link) noexcept;

std::size_t stored_bytes(LinkKey key, const LinkRecord& link) noexcept;

// The arena must be able to hold stored_bytes().
Cell write_entry(Arena& arena, const HashedKey& hashed, const LinkRecord& link,
                 std::int64_t fresh_until_ms) noexcept;

// The entry's key, as joined() spells it.
std::string joined_key(const Arena& arena, Cell cell, const Entry& entry);

// Whether the entry at `cell`, of which `entry` is a snapshot, is for `key`. If so, and there is an
// `out`, copies the link there. Safe on memory that is being changed.
bool read_entry(const Arena& arena, Cell cell, const Entry& entry, LinkKey key,
                CachedLink* out) noexcept;

}  // namespace edgelink::cache
