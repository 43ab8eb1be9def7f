#include "nginx-module/cache/entry.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <string_view>

#include "common/code.hpp"

namespace edgelink::cache {
namespace {

constexpr std::int64_t kLatestFreshUntilMs = (std::int64_t{1} << 43) - 1;  // the year 2248
static_assert(kMaxTargetBytes < (1 << 13) && kMaxCodeBytes < 256 && kMaxDomainBytes < 256);
// A reader may see an entry that is half written, so every value of three bits has a status here.
constexpr std::array<std::uint16_t, 8> kStatuses{0, 301, 302, 307, 308};

#pragma pack(push, 4)
struct EntryExtras {
  std::int64_t starts_at_ms;
  std::uint16_t rules_bytes;
  std::uint16_t expired_url_bytes : 14;
  std::uint16_t replace_query : 1;
  std::uint16_t forward_path : 1;
};
#pragma pack(pop)

bool skip_head(Arena::Cursor& cursor) {
  return cursor.advance(sizeof(Entry), [](auto...) { return true; });
}

void put(Arena::Cursor& cursor, const void* source, std::size_t bytes) {
  cursor.advance(bytes, [source](std::byte* part, std::size_t size, std::size_t offset) {
    std::memcpy(part, static_cast<const char*>(source) + offset, size);
    return true;
  });
}

bool get(Arena::Cursor& cursor, void* destination, std::size_t bytes) {
  return cursor.advance(bytes, [=](const std::byte* part, std::size_t size, std::size_t offset) {
    // Not memcpy, which GCC turns into a slow `rep movs` when it knows a bound on the size.
    std::memmove(static_cast<char*>(destination) + offset, part, size);
    return true;
  });
}

template <typename T>
bool get_optional(Arena::Cursor& cursor, bool present, std::optional<T>& value) {
  value.reset();
  return !present || get(cursor, &value.emplace(), sizeof(T));
}

bool matches(Arena::Cursor& cursor, std::string_view text) {
  return cursor.advance(text.size(), [=](const std::byte* part, std::size_t size, std::size_t at) {
    return std::memcmp(part, text.data() + at, size) == 0;
  });
}

// A reader may see an entry that is half written, so the lengths are never trusted.
bool get_extras(Arena::Cursor& cursor, bool present, CachedLink& out) {
  EntryExtras extras{};
  if (present && !get(cursor, &extras, sizeof extras)) return false;
  const std::size_t rules_bytes = std::min<std::size_t>(extras.rules_bytes, kMaxRulesBytes);
  const std::size_t url_bytes = std::min<std::size_t>(extras.expired_url_bytes, kMaxTargetBytes);
  out.link.starts_at_ms = extras.starts_at_ms;
  out.link.replace_query = extras.replace_query != 0;
  out.link.forward_path = extras.forward_path != 0;
  out.link.rules = {out.extras_buffer.data(), rules_bytes};
  out.link.expired_url = {out.extras_buffer.data() + rules_bytes, url_bytes};
  return get(cursor, out.extras_buffer.data(), rules_bytes + url_bytes);
}

}  // namespace

std::size_t stored_bytes(LinkKey key, const LinkRecord& link) noexcept {
  return sizeof(Entry) + key.domain.size() + key.code.size() +
         (link.expires_at_ms ? sizeof *link.expires_at_ms : 0) +
         (link.cdn_ttl ? sizeof *link.cdn_ttl : 0) + (link.has_extras() ? sizeof(EntryExtras) : 0) +
         link.rules.size() + link.expired_url.size() + link.target.size();
}

bool is_storable(LinkKey key, const LinkRecord& link) noexcept {
  return key.domain.size() <= kMaxDomainBytes && key.code.size() <= kMaxCodeBytes &&
         link.target.size() <= kMaxTargetBytes && link.rules.size() <= kMaxRulesBytes &&
         link.expired_url.size() <= kMaxTargetBytes &&
         (link.status == 0 || is_redirect_status(link.status));
}

Cell write_entry(Arena& arena, const HashedKey& hashed, const LinkRecord& link,
                 std::int64_t fresh_until_ms) noexcept {
  const LinkKey key = hashed.key;
  Entry entry{};
  entry.hash = static_cast<std::uint32_t>(hashed.hash);
  entry.fresh_until_ms = std::clamp<std::int64_t>(fresh_until_ms, 0, kLatestFreshUntilMs);
  entry.target_bytes = link.target.size();
  entry.code_bytes = key.code.size();
  entry.domain_bytes = static_cast<std::uint8_t>(key.domain.size());
  entry.status_index = std::ranges::find(kStatuses, link.status) - kStatuses.begin();
  entry.has_extras = link.has_extras();
  entry.forward_query = link.forward_query;
  entry.has_expiry = link.expires_at_ms.has_value();
  entry.has_cdn_ttl = link.cdn_ttl.has_value();

  const Cell cell = arena.allocate(stored_bytes(key, link));
  Arena::Cursor cursor(arena, cell);
  put(cursor, &entry, sizeof entry);
  put(cursor, key.domain.data(), key.domain.size());
  put(cursor, key.code.data(), key.code.size());
  if (link.expires_at_ms) put(cursor, &*link.expires_at_ms, sizeof *link.expires_at_ms);
  if (link.cdn_ttl) put(cursor, &*link.cdn_ttl, sizeof *link.cdn_ttl);
  if (entry.has_extras) {
    const EntryExtras extras{link.starts_at_ms, static_cast<std::uint16_t>(link.rules.size()),
                             static_cast<std::uint16_t>(link.expired_url.size()),
                             link.replace_query, link.forward_path};
    put(cursor, &extras, sizeof extras);
    put(cursor, link.rules.data(), link.rules.size());
    put(cursor, link.expired_url.data(), link.expired_url.size());
  }
  put(cursor, link.target.data(), link.target.size());
  return cell;
}

std::string joined_key(const Arena& arena, Cell cell, const Entry& entry) {
  std::string key(entry.domain_bytes + entry.code_bytes, '\0');
  Arena::Cursor cursor(arena, cell);
  skip_head(cursor);
  get(cursor, key.data(), key.size());
  return key.insert(entry.domain_bytes, "/");
}

[[gnu::flatten]] bool read_entry(const Arena& arena, Cell cell, const Entry& entry, LinkKey key,
                                 CachedLink* out) noexcept {
  if (entry.domain_bytes != key.domain.size() || entry.code_bytes != key.code.size()) return false;
  Arena::Cursor cursor(arena, cell);
  if (!skip_head(cursor) || !matches(cursor, key.domain) || !matches(cursor, key.code))
    return false;
  if (out == nullptr) return true;

  const std::size_t target_bytes = std::min<std::size_t>(entry.target_bytes, kMaxTargetBytes);
  out->fresh_until_ms = static_cast<std::int64_t>(entry.fresh_until_ms);
  out->link.target = {out->target_buffer.data(), target_bytes};
  out->link.status = kStatuses[entry.status_index];
  out->link.forward_query = entry.forward_query;
  return get_optional(cursor, entry.has_expiry, out->link.expires_at_ms) &&
         get_optional(cursor, entry.has_cdn_ttl, out->link.cdn_ttl) &&
         get_extras(cursor, entry.has_extras, *out) &&
         get(cursor, out->target_buffer.data(), target_bytes);
}

}  // namespace edgelink::cache
