#include "common/link_record.hpp"

#include <bit>
#include <cstring>

#include "common/hash.hpp"

namespace edgelink {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::uint8_t kRecordVersion = 1;

enum RecordFlag : std::uint8_t {
  kHasExpiry = 1,
  kHasCdnTtl = 2,
  kForwardsQuery = 4,
  kAllFlags = 7
};

// Followed by the joined key, the target, and a checksum of everything before it.
struct [[gnu::packed]] RecordHeader {
  std::uint8_t version;
  std::uint8_t flags;
  std::uint16_t status;
  std::uint32_t cdn_ttl;
  std::int64_t database_id;
  std::int64_t read_seq;
  std::int64_t expires_at_ms;
  std::uint16_t key_bytes;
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

// Eight bytes at a time, since every record from a backend passes through here. A byte is from 0x21
// to 0x7E if adding 0x5F sets its top bit and adding 1 does not; only other bytes can carry.
bool is_visible_ascii(std::string_view text) {
  constexpr std::uint64_t kEach = 0x0101010101010101;
  std::uint64_t faults = 0;
  for (std::size_t at = 0; at < text.size(); at += sizeof faults) {
    std::uint64_t word = kEach * 'a';
    if (text.size() - at >= sizeof word) {
      word = read_raw<std::uint64_t>(&text[at]);
    } else {
      std::memcpy(&word, &text[at], text.size() - at);
    }
    faults |= word | (word + kEach) | ~(word + kEach * 0x5F);
  }
  return (faults & (kEach * 0x80)) == 0;
}

}  // namespace

bool is_well_formed(const LinkRecord& link) noexcept {
  if (link.status != 0 && !is_redirect_status(link.status)) return false;
  if (link.cdn_ttl.value_or(0) > kMaxCdnTtl) return false;
  if (link.target.empty()) return true;
  if (link.target.size() > kMaxTargetBytes) return false;
  if (!link.target.starts_with("https://") && !link.target.starts_with("http://")) return false;
  return is_visible_ascii(link.target);
}

std::string encode_record(LinkKey key, const VersionedRecord& record) {
  const LinkRecord& link = record.link;
  const std::string name = joined(key);
  const RecordHeader header{
      .version = kRecordVersion,
      .flags = static_cast<std::uint8_t>((link.expires_at_ms ? kHasExpiry : 0) |
                                         (link.cdn_ttl ? kHasCdnTtl : 0) |
                                         (link.forward_query ? kForwardsQuery : 0)),
      .status = link.status,
      .cdn_ttl = link.cdn_ttl.value_or(0),
      .database_id = record.database_id,
      .read_seq = record.read_seq,
      .expires_at_ms = link.expires_at_ms.value_or(0),
      .key_bytes = static_cast<std::uint16_t>(name.size()),
  };
  std::string value;
  value.reserve(sizeof header + name.size() + link.target.size() + sizeof(Checksum));
  append_raw(value, header);
  value.append(name).append(link.target);
  append_raw<Checksum>(value, hash_bytes(value, 0));
  return value;
}

std::optional<VersionedRecord> decode_record(LinkKey key, std::string_view value) noexcept {
  if (value.size() < sizeof(RecordHeader) + sizeof(Checksum)) return std::nullopt;
  const auto header = read_raw<RecordHeader>(&value.front());
  if (header.version != kRecordVersion || header.flags > kAllFlags) return std::nullopt;

  std::string_view body = value.substr(0, value.size() - sizeof(Checksum));
  if (read_raw<Checksum>(&value[body.size()]) != hash_bytes(body, 0)) return std::nullopt;
  body.remove_prefix(sizeof header);

  const std::string_view name = body.substr(0, header.key_bytes);
  if (name.size() != header.key_bytes || name.find('/') == std::string_view::npos ||
      split_key(name) != key) {
    return std::nullopt;
  }

  VersionedRecord record{.database_id = header.database_id, .read_seq = header.read_seq};
  record.link.target = body.substr(name.size());
  record.link.status = header.status;
  record.link.forward_query = (header.flags & kForwardsQuery) != 0;
  if ((header.flags & kHasExpiry) != 0) record.link.expires_at_ms = +header.expires_at_ms;
  if ((header.flags & kHasCdnTtl) != 0) record.link.cdn_ttl = +header.cdn_ttl;
  if (!is_well_formed(record.link)) return std::nullopt;
  return record;
}

}  // namespace edgelink
