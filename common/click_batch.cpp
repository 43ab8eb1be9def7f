#include "common/click_batch.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "common/code.hpp"
#include "common/hash.hpp"

namespace edgelink {
namespace {

constexpr std::uint8_t kClickBatchVersion = 1;

// Followed by the rows. The checksum covers everything after itself. Little-endian.
struct [[gnu::packed]] BatchHeader {
  std::uint8_t version;
  std::uint64_t checksum;
  std::int64_t sealed_ms;
  std::int64_t writer;
  std::int64_t sequence;
};

// Followed by the domain, the code and the referrer. All but `count` is the row's identity.
struct [[gnu::packed]] RowHeader {
  std::uint32_t count;
  std::uint32_t minute;
  Device device;
  char country[2];
  std::uint8_t domain_bytes;
  std::uint8_t code_bytes;
  std::uint8_t referrer_bytes;
};

constexpr std::size_t kRowSpace = kMaxClickBatchBytes - sizeof(BatchHeader);
constexpr std::size_t kRowSlots = 32768;
constexpr std::uint32_t kRowOffsetMask = kMaxClickBatchBytes - 1;
constexpr std::uint32_t kSlotTaken = 1U << 31;

static_assert(kRowSpace / sizeof(RowHeader) < kRowSlots * 2 / 3, "probes must stay short");

std::uint64_t batch_checksum(std::string_view batch) {
  return hash_bytes(batch.substr(offsetof(BatchHeader, sealed_ms)), 0);
}

bool is_domain_key(std::string_view domain) {
  return domain.size() <= kMaxDomainBytes && std::all_of(domain.begin(), domain.end(), [](char c) {
           return c > ' ' && c <= '~' && c != '/';
         });
}

std::string_view take_batch_bytes(std::string_view& bytes, std::size_t size) {
  if (bytes.size() < size) throw std::invalid_argument("it is cut short");
  const std::string_view taken = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return taken;
}

ClickRow take_click_row(std::string_view& bytes) {
  RowHeader header;
  std::memcpy(&header, take_batch_bytes(bytes, sizeof header).data(), sizeof header);
  ClickRow row{.minute = header.minute,
               .device = header.device,
               .country = {header.country[0], header.country[1]},
               .count = header.count};
  row.key.domain = take_batch_bytes(bytes, header.domain_bytes);
  row.key.code = take_batch_bytes(bytes, header.code_bytes);
  row.referrer = take_batch_bytes(bytes, header.referrer_bytes);
  if (!is_domain_key(row.key.domain) || !is_code(row.key.code)) {
    throw std::invalid_argument("a row names no valid link");
  }
  if (row.count == 0 || row.device > Device::kBot || !is_referrer_host(row.referrer) ||
      parse_country({row.country.data(), row.country.size()}) != row.country) {
    throw std::invalid_argument("a row has an invalid count, device, referrer or country");
  }
  return row;
}

}  // namespace

ClickBatch decode_click_batch(std::string_view bytes) {
  if (bytes.size() > kMaxClickBatchBytes) throw std::invalid_argument("it is too large");
  if (!bytes.empty() && bytes[0] != kClickBatchVersion) {
    throw std::invalid_argument("its version is " +
                                std::to_string(static_cast<unsigned char>(bytes[0])) + ", not " +
                                std::to_string(kClickBatchVersion));
  }
  std::string_view rest = bytes;
  BatchHeader header;
  std::memcpy(&header, take_batch_bytes(rest, sizeof header).data(), sizeof header);
  if (header.checksum != batch_checksum(bytes))
    throw std::invalid_argument("its checksum is wrong");

  ClickBatch batch{.id = {header.sealed_ms, header.writer, header.sequence}};
  while (!rest.empty()) {
    batch.rows.push_back(take_click_row(rest));
  }
  return batch;
}

ClickBatchBuilder::ClickBatchBuilder(std::uint64_t hash_seed)
    : hash_seed_(hash_seed), rows_(kRowSpace), slots_(kRowSlots) {}

bool ClickBatchBuilder::add(const ClickRow& row) noexcept {
  const std::size_t size =
      sizeof(RowHeader) + row.key.domain.size() + row.key.code.size() + row.referrer.size();
  if (used_ + size > kRowSpace) return false;

  // The row is written after the last one, where it stays only if it proves to be new.
  const RowHeader header{.count = row.count,
                         .minute = row.minute,
                         .device = row.device,
                         .country = {row.country[0], row.country[1]},
                         .domain_bytes = static_cast<std::uint8_t>(row.key.domain.size()),
                         .code_bytes = static_cast<std::uint8_t>(row.key.code.size()),
                         .referrer_bytes = static_cast<std::uint8_t>(row.referrer.size())};
  char* const written = &rows_[used_];
  std::memcpy(written, &header, sizeof header);
  char* out = std::copy(row.key.domain.begin(), row.key.domain.end(), written + sizeof header);
  out = std::copy(row.key.code.begin(), row.key.code.end(), out);
  std::copy(row.referrer.begin(), row.referrer.end(), out);

  const std::string_view identity(written + sizeof header.count, size - sizeof header.count);
  const std::uint64_t hash = hash_bytes(identity, hash_seed_);
  const std::uint32_t tag = (static_cast<std::uint32_t>(hash >> 32) | kSlotTaken) & ~kRowOffsetMask;
  for (std::size_t i = hash % kRowSlots;; i = (i + 1) % kRowSlots) {
    if (slots_[i] == 0) {
      slots_[i] = tag | static_cast<std::uint32_t>(used_);
      used_ += size;
      break;
    }
    if ((slots_[i] & ~kRowOffsetMask) != tag) continue;
    char* const earlier = &rows_[slots_[i] & kRowOffsetMask];
    if (identity != std::string_view(earlier + sizeof header.count, identity.size())) continue;
    std::uint32_t count;
    std::memcpy(&count, earlier, sizeof count);
    if (__builtin_add_overflow(count, row.count, &count)) return false;
    std::memcpy(earlier, &count, sizeof count);
    break;
  }
  clicks_ += row.count;
  return true;
}

std::string ClickBatchBuilder::encode(const ClickBatchId& id) const {
  const BatchHeader header{.version = kClickBatchVersion,
                           .sealed_ms = id.sealed_ms,
                           .writer = id.writer,
                           .sequence = id.sequence};
  std::string bytes;
  bytes.reserve(sizeof header + used_);
  bytes.append(reinterpret_cast<const char*>(&header), sizeof header).append(rows_.data(), used_);
  const std::uint64_t checksum = batch_checksum(bytes);
  std::memcpy(&bytes[offsetof(BatchHeader, checksum)], &checksum, sizeof checksum);
  return bytes;
}

void ClickBatchBuilder::clear() noexcept {
  std::fill(slots_.begin(), slots_.end(), 0);
  used_ = 0;
  clicks_ = 0;
}

}  // namespace edgelink
