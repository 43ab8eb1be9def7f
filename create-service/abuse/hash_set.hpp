#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace edgelink {

// An immutable set of well-mixed 64-bit hashes, at 10 to 12 bytes each. Nearly every absent hash is
// turned away by one word of a Bloom filter, which stays in the processor's cache.
class HashSet {
 public:
  HashSet() = default;

  explicit HashSet(std::vector<std::uint64_t> hashes) : sorted_(std::move(hashes)) {
    std::sort(sorted_.begin(), sorted_.end());
    sorted_.erase(std::unique(sorted_.begin(), sorted_.end()), sorted_.end());
    sorted_.shrink_to_fit();
    filter_.resize(std::bit_ceil(sorted_.size() / 4 + 1));
    for (const std::uint64_t hash : sorted_) {
      filter_[word_of(hash)] |= bits_of(hash);
    }
  }

  bool contains(std::uint64_t hash) const {
    return (~filter_[word_of(hash)] & bits_of(hash)) == 0 &&
           std::binary_search(sorted_.begin(), sorted_.end(), hash);
  }

  const std::vector<std::uint64_t>& sorted() const { return sorted_; }

 private:
  // Hashes that differ only in their low bits share a word, and so cost one cache miss together.
  std::size_t word_of(std::uint64_t hash) const { return (hash >> 32) & (filter_.size() - 1); }

  static std::uint64_t bits_of(std::uint64_t hash) {
    return 1ULL << (hash & 63) | 1ULL << (hash >> 6 & 63) | 1ULL << (hash >> 12 & 63);
  }

  std::vector<std::uint64_t> sorted_;
  std::vector<std::uint64_t> filter_{0};
};

}  // namespace edgelink
