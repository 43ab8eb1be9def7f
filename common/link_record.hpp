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

// What an edge needs in order to answer for a link. It does not own the bytes of its texts.
struct LinkRecord {
  std::string_view target;                    // empty once the link is disabled or cleaned up
  std::optional<std::int64_t> expires_at_ms;  // Unix time; unset once the link is disabled
  std::optional<std::uint32_t> cdn_ttl;       // seconds; unset leaves it to the location
  std::uint16_t status = 0;                   // 301, 302, 307, 308; 0 leaves it to the location
  bool forward_query = false;
  bool replace_query = false;     // a forwarded parameter replaces the target's own of that name
  std::int64_t starts_at_ms = 0;  // Unix time
  std::string_view rules;         // for take_rule()
  std::string_view expired_url;
  bool forward_path = false;

  bool operator==(const LinkRecord&) const = default;

  // Neither disabled nor expired. It may have yet to start.
  bool is_live(std::int64_t now_ms) const {
    return !target.empty() && (!expires_at_ms || now_ms < *expires_at_ms);
  }
  // Cleanup also takes the target away, but only from a link that has expired.
  bool is_disabled() const { return target.empty() && !expires_at_ms; }
  // Most links use none of these, so the zone and Redis store them only where they are used.
  bool has_extras() const {
    return replace_query || forward_path || starts_at_ms != 0 || !rules.empty() ||
           !expired_url.empty();
  }
};

// A record with the timeline and the log position that it was read from.
struct VersionedRecord {
  LinkRecord link;
  std::int64_t timeline = 0;
  std::int64_t read_seq = 0;

  bool operator==(const VersionedRecord&) const = default;
};

constexpr bool is_redirect_status(long status) {
  return status == 301 || status == 302 || status == 307 || status == 308;
}

// Whether a lower-case scheme runs code or reads local data in a browser. No setting admits these.
bool is_forbidden_scheme(std::string_view scheme) noexcept;

// Whether a URL is absolute, and safe in a Location header.
bool is_safe_target(std::string_view target) noexcept;

// Whether an edge may act on the record: in particular, all its targets are safe.
bool is_well_formed(const LinkRecord& link) noexcept;

// The value stored in Redis. docs/internals/formats.md has the format.
std::string encode_record(LinkKey key, const VersionedRecord& record);

// Empty for a value that is corrupt, of another version or for another key. The record's texts
// point into `value`.
std::optional<VersionedRecord> decode_record(LinkKey key, std::string_view value) noexcept;

}  // namespace edgelink
