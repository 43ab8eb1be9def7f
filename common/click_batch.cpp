#include "common/click_batch.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <span>
#include <stdexcept>
#include <utility>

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

constexpr std::size_t kCountBytes = sizeof(RowHeader::count);
// A row's count has 32 bits. Holding the whole batch to that keeps every row from wrapping.
constexpr std::uint64_t kMostClicks = std::numeric_limits<std::uint32_t>::max();
constexpr std::size_t kMostNewRows = 32;
constexpr std::size_t kRowSpace = kMaxClickBatchBytes - sizeof(BatchHeader);
constexpr std::size_t kRowSlots = 32768;
constexpr std::uint32_t kRowOffsetMask = kMaxClickBatchBytes - 1;
constexpr std::uint32_t kSlotTaken = 1U << 31;

static_assert(kRowSpace / sizeof(RowHeader) < kRowSlots * 2 / 3, "probes must stay short");

std::uint64_t batch_checksum(std::string_view batch) {
  return hash_bytes(batch.substr(offsetof(BatchHeader, sealed_ms)), 0);
}

RowHeader row_header_at(const char* row) {
  RowHeader header;
  std::memcpy(&header, row, sizeof header);
  return header;
}

std::string_view encoded_row_at(const char* row) {
  const RowHeader header = row_header_at(row);
  return {row, sizeof header + header.domain_bytes + header.code_bytes + header.referrer_bytes};
}

std::size_t encoded_size(const ClickRow& row) {
  return sizeof(RowHeader) + row.key.domain.size() + row.key.code.size() + row.referrer.size();
}

inline void write_click_row(char* out, const ClickRow& row) {
  const RowHeader header{.count = row.count,
                         .minute = row.minute,
                         .device = row.device,
                         .country = {row.country[0], row.country[1]},
                         .domain_bytes = static_cast<std::uint8_t>(row.key.domain.size()),
                         .code_bytes = static_cast<std::uint8_t>(row.key.code.size()),
                         .referrer_bytes = static_cast<std::uint8_t>(row.referrer.size())};
  std::memcpy(out, &header, sizeof header);
  out = std::copy(row.key.domain.begin(), row.key.domain.end(), out + sizeof header);
  out = std::copy(row.key.code.begin(), row.key.code.end(), out);
  std::copy(row.referrer.begin(), row.referrer.end(), out);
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
  const RowHeader header = row_header_at(&take_batch_bytes(bytes, sizeof(RowHeader)).front());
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
  decode_click_rows(rest, batch.rows);
  return batch;
}

void append_click_row(std::string& bytes, const ClickRow& row) {
  const std::size_t start = bytes.size();
  bytes.resize(start + encoded_size(row));
  write_click_row(&bytes[start], row);
}

void decode_click_rows(std::string_view bytes, std::vector<ClickRow>& rows) {
  while (!bytes.empty()) {
    rows.push_back(take_click_row(bytes));
  }
}

ClickBatchBuilder::ClickBatchBuilder(std::uint64_t hash_seed)
    : hash_seed_(hash_seed), rows_(kRowSpace), slots_(kRowSlots) {}

bool ClickBatchBuilder::add(const ClickRow& row) noexcept {
  const std::size_t size = encoded_size(row);
  if (used_ + size > kRowSpace || new_rows_ == kMostNewRows) sum_new_rows();
  if (used_ + size > kRowSpace || clicks_ + row.count > kMostClicks) return false;

  write_click_row(&rows_[used_], row);
  used_ += size;
  ++new_rows_;
  clicks_ += row.count;
  return true;
}

// Summing a row reads its hash slot and then the earlier row that the slot names, and both usually
// miss the processor's cache. Prefetching them for a group of rows lets those misses overlap.
void ClickBatchBuilder::sum_new_rows() noexcept {
  std::array<NewRow, kMostNewRows> storage;
  const std::span new_rows(storage.data(), std::exchange(new_rows_, 0));
  const char* next = rows_.data() + summed_;
  for (NewRow& row : new_rows) {
    row.bytes = encoded_row_at(next);
    row.hash = hash_bytes(row.bytes.substr(kCountBytes), hash_seed_);
    __builtin_prefetch(&slots_[row.hash % kRowSlots]);
    next += row.bytes.size();
  }
  for (const NewRow& row : new_rows) {
    __builtin_prefetch(&rows_[slots_[row.hash % kRowSlots] & kRowOffsetMask]);
  }
  for (const NewRow& row : new_rows) {
    sum_row(row);
  }
  used_ = summed_;
}

void ClickBatchBuilder::sum_row(const NewRow& row) noexcept {
  const std::string_view identity = row.bytes.substr(kCountBytes);
  const auto tag = (static_cast<std::uint32_t>(row.hash >> 32) | kSlotTaken) & ~kRowOffsetMask;
  std::size_t slot = row.hash % kRowSlots;
  for (; slots_[slot] != 0; slot = (slot + 1) % kRowSlots) {
    if ((slots_[slot] & ~kRowOffsetMask) != tag) continue;
    char* const earlier = &rows_[slots_[slot] & kRowOffsetMask];
    if (identity != std::string_view(earlier + kCountBytes, identity.size())) continue;
    const std::uint32_t count =
        row_header_at(earlier).count + row_header_at(&row.bytes.front()).count;
    std::memcpy(earlier, &count, sizeof count);
    return;
  }
  slots_[slot] = tag | static_cast<std::uint32_t>(summed_);
  std::memmove(&rows_[summed_], row.bytes.data(), row.bytes.size());
  summed_ += row.bytes.size();
}

std::string ClickBatchBuilder::encode(const ClickBatchId& id) {
  sum_new_rows();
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
  used_ = summed_ = new_rows_ = 0;
  clicks_ = 0;
}

}  // namespace edgelink
