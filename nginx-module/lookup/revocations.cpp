#include "nginx-module/lookup/revocations.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>

namespace edgelink {
namespace {

// A bucket is one cache line: the seq for all of its keys, the seq for those in its filter, and the
// filter.
enum BucketWord : std::size_t { kSeqOfAll, kSeqOfFiltered, kFilter, kBucketWords = 8 };
constexpr std::size_t kFilterBits = (kBucketWords - kFilter) * 64;
// In kSeqOfAll while the filter is being emptied. Meanwhile every key counts as being in it.
constexpr std::int64_t kEmptying = -1;
constexpr std::int64_t kQuietUs = std::int64_t{3600} * 1'000'000;

struct FilterBit {
  std::size_t word;
  std::int64_t mask;
};

// The hash's remainder picks the bucket, so it is mixed again for the bits.
std::array<FilterBit, 4> filter_bits(std::uint64_t key_hash) {
  std::array<FilterBit, 4> bits{};
  for (FilterBit& bit : bits) {
    key_hash = key_hash * 0x9E3779B97F4A7C15 + 1;
    const std::size_t place = (key_hash >> 32) % kFilterBits;
    bit = {kFilter + place / 64, std::int64_t{1} << (place % 64)};
  }
  return bits;
}

// Once a filter is emptied, its seq applies to every key of the bucket, so their older records are
// refused once. During a mass disable that would be all of Redis. So a filter that is half full is
// emptied only after a quiet hour, unless it is so full as to be useless.
bool should_empty(std::span<SharedNumber> bucket, std::int64_t seq) {
  std::size_t set = 0;
  for (const SharedNumber& word : bucket.subspan(kFilter)) {
    set += std::popcount(static_cast<std::uint64_t>(word.load()));
  }
  return set > (bucket[kSeqOfFiltered] < seq - kQuietUs ? kFilterBits / 2 : kFilterBits * 15 / 16);
}

void empty_filter(std::span<SharedNumber> bucket) {
  if (bucket[kSeqOfAll].exchange(kEmptying) == kEmptying) return;
  for (SharedNumber& word : bucket.subspan(kFilter)) {
    word = 0;
  }
  // add() raises the seq before it sets bits, so this covers every key whose bits were just
  // cleared.
  std::int64_t emptying = kEmptying;
  bucket[kSeqOfAll].compare_exchange_strong(emptying, bucket[kSeqOfFiltered]);
}

// A sixteenth of the table, in whole cache lines.
std::size_t unpolled_words(std::span<SharedNumber> memory) {
  return std::max<std::size_t>(memory.size() / kBucketWords / 16, 1) * kBucketWords;
}

}  // namespace

Revocations::Revocations(std::span<SharedNumber> memory) noexcept
    : memory_(memory),
      unpolled_(memory.first(unpolled_words(memory))),
      buckets_(memory.subspan(unpolled_words(memory))) {}

std::span<SharedNumber> Revocations::bucket_of(std::uint64_t key_hash) const noexcept {
  return buckets_.subspan(key_hash % (buckets_.size() / kBucketWords) * kBucketWords, kBucketWords);
}

// A revocation moves from the unpolled table to the filter, and from there to the seq of all keys.
// They are read in the same order, so one that moves meanwhile is still seen.
std::int64_t Revocations::revoked_seq(std::uint64_t key_hash,
                                      const SharedNumber& cursor) const noexcept {
  std::int64_t unpolled = unpolled_[key_hash % unpolled_.size()];
  if (unpolled <= cursor) unpolled = 0;
  const std::span<SharedNumber> bucket = bucket_of(key_hash);
  const bool is_in_filter = std::ranges::all_of(filter_bits(key_hash), [&](const FilterBit& bit) {
    return (bucket[bit.word] & bit.mask) != 0;
  });
  const std::int64_t of_all = bucket[kSeqOfAll];
  return std::max(unpolled,
                  is_in_filter || of_all == kEmptying ? bucket[kSeqOfFiltered].load() : of_all);
}

void Revocations::add(std::uint64_t key_hash, std::int64_t seq) const noexcept {
  const std::span<SharedNumber> bucket = bucket_of(key_hash);
  if (should_empty(bucket, seq)) empty_filter(bucket);
  raise_to(bucket[kSeqOfFiltered], seq);
  for (const FilterBit& bit : filter_bits(key_hash)) {
    bucket[bit.word] |= bit.mask;
  }
}

}  // namespace edgelink
