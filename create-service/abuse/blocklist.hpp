#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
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

using OnBlocklistEntry = std::function<void(const BlocklistEntry&)>;

// Entries kept as 64-bit hashes, so that a million take about 10 MB.
class Blocklist {
 public:
  Blocklist() = default;
  // `fill` hands each entry to the function that it is given. Room is made for a list a little
  // longer than `earlier`, to spare the copies of growing.
  explicit Blocklist(const std::function<void(const OnBlocklistEntry&)>& fill,
                     const Blocklist* earlier = nullptr);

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
  std::uint64_t digest() const { return digest_; }

  // Nearly every absent hash is turned away by one word of a Bloom filter, which stays cached.
  bool contains(std::uint64_t hash) const {
    return (~filter_[word_of(hash)] & bits_of(hash)) == 0 &&
           std::binary_search(hashes_.begin(), hashes_.end(), hash);
  }

 private:
  // Hashes that differ only in their low bits share a word, and so cost one cache miss together.
  std::size_t word_of(std::uint64_t hash) const { return (hash >> 32) & (filter_.size() - 1); }

  static std::uint64_t bits_of(std::uint64_t hash) {
    return 1ULL << (hash & 63) | 1ULL << (hash >> 6 & 63) | 1ULL << (hash >> 12 & 63);
  }

  std::vector<std::uint64_t> hashes_;  // sorted
  std::vector<std::uint64_t> filter_{0};
  std::uint64_t digest_ = 0;
  std::uint64_t exceptions_ = 0;  // the sum of their hashes
  std::size_t entries_ = 0;
};

}  // namespace edgelink
