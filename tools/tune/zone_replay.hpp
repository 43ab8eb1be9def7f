#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "nginx-module/cache/standalone_cache.hpp"
#include "tools/tune/findings.hpp"

namespace edgelink::tune {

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

}  // namespace edgelink::tune
