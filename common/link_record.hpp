#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/link_key.hpp"

namespace edgelink {

inline constexpr std::size_t kMaxTargetBytes = 8000;
// The longest CDN lifetime, in seconds, for a link or a location: one year.
inline constexpr std::uint32_t kMaxCdnTtl = 365 * 24 * 3600;

// What an edge needs in order to answer for a link. It does not own the bytes of its
// target or rules.
struct LinkRecord {
  std::string_view target;                    // empty once the link is disabled or cleaned up
  std::optional<std::int64_t> expires_at_ms;  // Unix time
  std::optional<std::uint32_t> cdn_ttl;       // seconds; unset leaves it to the location
  std::uint16_t status = 0;                   // 301, 302, 307, 308; 0 leaves it to the location
  bool forward_query = false;
  bool replace_query = false;     // a forwarded parameter replaces the target's own of that name
  std::int64_t starts_at_ms = 0;  // Unix time
  std::string_view rules;         // for take_rule()

  bool operator==(const LinkRecord&) const = default;

  // Neither disabled nor expired. It may have yet to start.
  bool is_live(std::int64_t now_ms) const {
    return !target.empty() && (!expires_at_ms || now_ms < *expires_at_ms);
  }
  // Most links use none of these, so the zone and Redis store them only where they are used.
  bool has_extras() const { return replace_query || starts_at_ms != 0 || !rules.empty(); }
};

// A record with the database and the log position that it was read from.
struct VersionedRecord {
  LinkRecord link;
  std::int64_t database_id = 0;
  std::int64_t read_seq = 0;

  bool operator==(const VersionedRecord&) const = default;
};

constexpr bool is_redirect_status(long status) {
  return status == 301 || status == 302 || status == 307 || status == 308;
}

// Whether a lower-case scheme runs code or reads local data in a browser. No setting admits these.
bool is_forbidden_scheme(std::string_view scheme) noexcept;

// Whether an edge may act on the record: in particular, its targets are safe in a Location header.
bool is_well_formed(const LinkRecord& link) noexcept;

// The value stored in Redis. docs/internals/formats.md has the format.
std::string encode_record(LinkKey key, const VersionedRecord& record);

// Empty for a value that is corrupt, for another key, or that may lack a part of the link. The
// target and rules point into
// `value`.
std::optional<VersionedRecord> decode_record(LinkKey key, std::string_view value) noexcept;

}  // namespace edgelink
