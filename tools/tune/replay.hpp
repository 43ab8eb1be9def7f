#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "nginx-module/cache/standalone_cache.hpp"
#include "tools/tune/access_log.hpp"
#include "tools/tune/findings.hpp"

namespace edgelink::tune {

// A value for each key, in bounded memory. The first keys seen, which take in the popular ones, are
// all kept. So are the later ones until there are too many, and then a share of them chosen by
// hash, each standing for `weight` keys.
template <typename Value>
class KeySample {
 public:
  struct Member {
    Value* value = nullptr;  // null for a key outside the sample
    double weight = 0;
  };

  // It holds up to twice `limit` keys.
  explicit KeySample(std::size_t limit = 100'000) : limit_(limit) {}

  // Adds the key if it is new and belongs.
  Member find(std::uint64_t hash) {
    if (const auto found = first_.find(hash); found != first_.end()) return {&found->second, 1};
    if (first_.size() < limit_) return {&first_[hash], 1};
    while (later_.size() >= limit_) {
      ++halvings_;
      std::erase_if(later_, [this](const auto& entry) { return !is_chosen(entry.first); });
    }
    return is_chosen(hash) ? Member{&later_[hash], later_weight()} : Member{};
  }

  // Calls visit(value, weight).
  template <typename Visit>
  void for_each(Visit visit) const {
    for (const auto& [hash, value] : first_) {
      visit(value, 1.0);
    }
    for (const auto& [hash, value] : later_) {
      visit(value, later_weight());
    }
  }

  double distinct_keys() const {
    return static_cast<double>(first_.size()) + static_cast<double>(later_.size()) * later_weight();
  }

 private:
  bool is_chosen(std::uint64_t hash) const { return std::countl_zero(hash) >= halvings_; }
  double later_weight() const { return static_cast<double>(std::uint64_t{1} << halvings_); }

  std::size_t limit_;
  int halvings_ = 0;
  std::unordered_map<std::uint64_t, Value> first_;
  std::unordered_map<std::uint64_t, Value> later_;
};

// Replays requests through the module's own cache, for every zone size at once.
//
// A large zone is replayed in miniature: a cache 1/n of its size gets the requests for 1/n of the
// codes. What is taken from a miniature is only how its misses compare with those of the next
// smaller zone on the same codes, which cancels the luck of the sample.
class ZoneReplay {
 public:
  struct Misses {
    std::uint64_t in_own_sample = 0;
    std::uint64_t in_next_sample = 0;
  };
  using Tally = std::vector<Misses>;

  ZoneReplay(const Assumptions& assumptions, bool admission);

  void request(const HashedKey& key, bool exists, std::int64_t now_ms);

  const Tally& tally() const { return tally_; }
  // For each of the assumed sizes, since an earlier tally() or, given an empty one, the start.
  std::vector<double> misses_since(const Tally& earlier) const;
  std::vector<bool> filled() const;

 private:
  struct Zone {
    std::unique_ptr<StandaloneCache> cache;
    double sample_share = 1;
    bool assumed = true;  // if not, it is only here for the next to be compared with
  };

  void add_zone(std::uint64_t cache_bytes, bool admission, bool assumed);
  bool is_hit(LinkCache& cache, const HashedKey& key, bool exists, std::int64_t now_ms);

  std::string target_;
  std::int64_t ttl_ms_;
  std::int64_t negative_ttl_ms_;
  std::vector<Zone> zones_;
  Tally tally_;
  CachedLink found_;
};

// How much of a zone each link takes, found by filling the module's cache.
double zone_bytes_per_link(std::size_t target_bytes);

// Replays requests for links through CDNs that evict nothing, for several lifetimes at once.
class CdnReplay {
 public:
  // Hashes of the keys under which CDNs would keep an answer; 0 where they would not.
  struct Request {
    std::uint64_t by_link = 0;
    std::uint64_t by_variant = 0;  // with the shipped VCL: by what the answer depends on
    std::uint64_t by_url = 0;
    std::string cause;  // what could make those keys miss though the link is held
  };

  static Request request_for(const LoggedRequest& logged, std::uint64_t caches);

  void add(const Request& request, std::int64_t now_ms);

  std::vector<CdnFinding> findings(double link_requests) const;

 private:
  static constexpr std::array<std::int64_t, 7> kSMaxAges = {1, 10, 60, 300, 900, 3600, 86400};
  using Cache = KeySample<std::array<std::int64_t, kSMaxAges.size()>>;  // until when it is held
  using Misses = std::array<double, kSMaxAges.size()>;

  struct MissesByKey {
    Misses by_link{};
    Misses by_variant{};
    Misses by_url{};
  };

  Cache links_;
  Cache variants_;
  Cache urls_;
  std::map<std::string, MissesByKey> misses_;  // by cause
};

}  // namespace edgelink::tune
