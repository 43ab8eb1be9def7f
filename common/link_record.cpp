#include "common/link_record.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "common/hash.hpp"
#include "common/link_rules.hpp"

namespace edgelink {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::uint8_t kRecordVersion = 3;

enum RecordFlag : std::uint8_t {
  kHasExpiry = 1,
  kHasCdnTtl = 2,
  kForwardsQuery = 4,
  kReplacesQuery = 8,
  kForwardsPath = 16,
  kHasExtras = 32,
};

// Followed by the joined key; any RecordExtras, rules and expired_url; the target; and a checksum
// of everything before it.
struct [[gnu::packed]] RecordHeader {
  std::uint8_t version;
  std::uint8_t flags;
  std::uint16_t status;
  std::uint32_t cdn_ttl;
  std::int64_t timeline;
  std::int64_t read_seq;
  std::int64_t expires_at_ms;
  std::uint16_t key_bytes;
};

struct [[gnu::packed]] RecordExtras {
  std::int64_t starts_at_ms;
  std::uint16_t rules_bytes;
  std::uint16_t expired_url_bytes;
};

using Checksum = std::uint64_t;

template <typename T>
void append_raw(std::string& out, const T& value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <typename T>
T read_raw(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

// Every record from a backend passes through here. With no early exit, the loop is vectorised.
bool is_visible_ascii(std::string_view text) {
  unsigned char faults = 0;
  for (const unsigned char byte : text) {
    faults |= static_cast<unsigned char>(byte <= ' ' || byte > '~');
  }
  return faults == 0;
}

}  // namespace

bool is_safe_target(std::string_view target) noexcept {
  if (target.size() > kMaxTargetBytes || !is_visible_ascii(target)) return false;
  if (target.starts_with("https://") || target.starts_with("http://")) return true;
  const std::size_t colon = target.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+-.");
  if (colon == target.npos || target[colon] != ':' || target[0] < 'a') return false;
  // Without its two slashes, an http URL is relative to the short link.
  const std::string_view scheme = target.substr(0, colon);
  return scheme != "http" && scheme != "https" && !is_forbidden_scheme(scheme);
}

bool is_forbidden_scheme(std::string_view scheme) noexcept {
  constexpr auto kForbidden = std::to_array<std::string_view>(
      {"javascript", "vbscript", "livescript", "data", "blob", "file", "filesystem", "about",
       "view-source", "jar", "mhtml", "res", "resource", "chrome", "chrome-extension",
       "moz-extension"});
  return std::ranges::find(kForbidden, scheme) != kForbidden.end();
}

bool is_well_formed(const LinkRecord& link) noexcept {
  if (link.status != 0 && !is_redirect_status(link.status)) return false;
  if (link.cdn_ttl.value_or(0) > kMaxCdnTtl || link.rules.size() > kMaxRulesBytes) return false;
  for (std::string_view rules = link.rules; !rules.empty();) {
    if (!is_safe_target(take_rule(rules).target)) return false;
  }
  return (link.target.empty() || is_safe_target(link.target)) &&
         (link.expired_url.empty() || is_safe_target(link.expired_url));
}

std::string encode_record(LinkKey key, const VersionedRecord& record) {
  const LinkRecord& link = record.link;
  const std::string name = joined(key);
  const RecordHeader header{
      .version = kRecordVersion,
      .flags = static_cast<std::uint8_t>(
          (link.expires_at_ms ? kHasExpiry : 0) | (link.cdn_ttl ? kHasCdnTtl : 0) |
          (link.forward_query ? kForwardsQuery : 0) | (link.replace_query ? kReplacesQuery : 0) |
          (link.forward_path ? kForwardsPath : 0) | (link.has_extras() ? kHasExtras : 0)),
      .status = link.status,
      .cdn_ttl = link.cdn_ttl.value_or(0),
      .timeline = record.timeline,
      .read_seq = record.read_seq,
      .expires_at_ms = link.expires_at_ms.value_or(0),
      .key_bytes = static_cast<std::uint16_t>(name.size()),
  };
  std::string value;
  value.reserve(sizeof header + name.size() + link.target.size() + sizeof(Checksum));
  append_raw(value, header);
  value.append(name);
  if (link.has_extras()) {
    append_raw(value, RecordExtras{link.starts_at_ms, static_cast<std::uint16_t>(link.rules.size()),
                                   static_cast<std::uint16_t>(link.expired_url.size())});
  }
  value.append(link.rules).append(link.expired_url).append(link.target);
  append_raw<Checksum>(value, hash_bytes(value, 0));
  return value;
}

std::optional<VersionedRecord> decode_record(LinkKey key, std::string_view value) noexcept {
  if (value.size() < sizeof(RecordHeader) + sizeof(Checksum)) return std::nullopt;
  const auto header = read_raw<RecordHeader>(&value.front());
  if (header.version != kRecordVersion || header.flags >= 2 * kHasExtras) return std::nullopt;

  std::string_view body = value.substr(0, value.size() - sizeof(Checksum));
  if (read_raw<Checksum>(&value[body.size()]) != hash_bytes(body, 0)) return std::nullopt;
  body.remove_prefix(sizeof header);

  const std::string_view name = body.substr(0, header.key_bytes);
  if (name.size() != header.key_bytes || name.find('/') == std::string_view::npos ||
      split_key(name) != key) {
    return std::nullopt;
  }

  VersionedRecord record{.timeline = header.timeline, .read_seq = header.read_seq};
  body.remove_prefix(name.size());
  if ((header.flags & kHasExtras) != 0) {
    if (body.size() < sizeof(RecordExtras)) return std::nullopt;
    const auto extras = read_raw<RecordExtras>(&body.front());
    body.remove_prefix(sizeof extras);
    if (body.size() < std::size_t{extras.rules_bytes} + extras.expired_url_bytes)
      return std::nullopt;
    record.link.starts_at_ms = extras.starts_at_ms;
    record.link.rules = body.substr(0, extras.rules_bytes);
    record.link.expired_url = body.substr(extras.rules_bytes, extras.expired_url_bytes);
  }
  record.link.target = body.substr(record.link.rules.size() + record.link.expired_url.size());
  record.link.forward_path = (header.flags & kForwardsPath) != 0;
  record.link.replace_query = (header.flags & kReplacesQuery) != 0;
  record.link.status = header.status;
  record.link.forward_query = (header.flags & kForwardsQuery) != 0;
  if ((header.flags & kHasExpiry) != 0) record.link.expires_at_ms = +header.expires_at_ms;
  if ((header.flags & kHasCdnTtl) != 0) record.link.cdn_ttl = +header.cdn_ttl;
  if (!is_well_formed(record.link)) return std::nullopt;
  return record;
}

}  // namespace edgelink
