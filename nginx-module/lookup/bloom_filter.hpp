#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "nginx-module/lookup/shared_table.hpp"

namespace edgelink {

// A split-block Bloom filter in shared memory. A key sets one bit in each word of one cache line,
// so it costs one cache miss. Bits are only ever set, so any number of workers may use it without
// a lock, and one may die at any point.
class BloomFilter {
 public:
  // With this many bits for each key, 0.65% of other keys seem to be present.
  static constexpr std::size_t kBitsPerKey = 11;

  // `memory` is 64-byte aligned, and all zero for an empty filter.
  explicit BloomFilter(std::span<std::byte> memory) noexcept
      : words_(reinterpret_cast<SharedNumber*>(memory.data()),
               memory.size() / sizeof(SharedNumber)) {}

  std::size_t capacity() const noexcept { return words_.size() * 64 / kBitsPerKey; }

  bool may_contain(std::uint64_t hash) const noexcept {
    std::uint64_t places = bit_places(hash);
    for (const SharedNumber& word : block_of(hash)) {
      if ((word & take_bit(places)) == 0) return false;
    }
    return true;
  }

  // False if the key seemed to be present already.
  bool add(std::uint64_t hash) const noexcept {
    if (may_contain(hash)) return false;
    std::uint64_t places = bit_places(hash);
    for (SharedNumber& word : block_of(hash)) {
      word |= take_bit(places);
    }
    return true;
  }

 private:
  static constexpr std::size_t kBlockWords = 8;

  // The hash's remainder picks the block, so it is mixed again for the bits.
  static std::uint64_t bit_places(std::uint64_t hash) noexcept { return hash * 0x9E3779B97F4A7C15; }

  static std::int64_t take_bit(std::uint64_t& places) noexcept {
    const std::int64_t bit = std::int64_t{1} << (places >> 58);
    places <<= 6;
    return bit;
  }

  std::span<SharedNumber> block_of(std::uint64_t hash) const noexcept {
    return words_.subspan(hash % (words_.size() / kBlockWords) * kBlockWords, kBlockWords);
  }

  std::span<SharedNumber> words_;
};

}  // namespace edgelink
