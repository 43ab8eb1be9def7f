#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "create-service/abuse/hash_set.hpp"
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

  // The host of the entry that covers the target: its own host, or a parent domain.
  std::optional<std::string_view> match(const TargetParts& target) const;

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
