#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "create-service/base/urls/target_url.hpp"

namespace edgelink {

// A host with its subdomains, or one address on them. Both parts are normalised.
struct BlocklistEntry {
  std::string_view host;
  std::string_view path_and_query = "/";  // ending in '/', it covers everything beneath
  // With either of these, it covers no subdomain, and the path "/" is only the home page.
  std::uint16_t port = 0;  // 0 for any
  std::string_view fragment;
  bool ignores_case = false;
  bool is_exception = false;  // what it covers is not blocked by the rest of its list

  bool is_whole_host() const { return path_and_query == "/" && port == 0 && fragment.empty(); }
};

// What a link lets its visitors add to a target.
struct Forwarding {
  bool path = false;
  bool query = false;
};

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

// Entries kept as hashes, so that a million take about 10 MB.
class Blocklist {
 public:
  class Builder {
   public:
    Builder() = default;
    // Makes room for a list a little longer than `earlier`, to spare the copies of growing.
    explicit Builder(const Blocklist& earlier) {
      hashes_.reserve(earlier.hashes_.sorted().size() / 4 * 5);
    }

    void add(const BlocklistEntry& entry);
    Blocklist finish() &&;

   private:
    std::vector<std::uint64_t> hashes_;
    std::size_t entries_ = 0;
    std::uint64_t exceptions_ = 0;
  };

  // The host of the entry that covers the target: its own host, or a parent domain. Where a path is
  // forwarded, so does any entry beneath the target that a visitor could reach.
  std::optional<std::string_view> match(const TargetParts& target,
                                        Forwarding forwarding = {}) const;

  bool has(const BlocklistEntry& entry) const;
  bool has_same_exceptions(const Blocklist& other) const {
    return exceptions_ == other.exceptions_;
  }
  std::size_t entries() const { return entries_; }
  // The same for the same entries, in any order and any process.
  std::uint64_t digest() const;

 private:
  HashSet hashes_;
  std::uint64_t exceptions_ = 0;  // the sum of their hashes
  std::size_t entries_ = 0;
};

}  // namespace edgelink
