#pragma once

#include <algorithm>
#include <memory>

#include "common/hash.hpp"
#include "nginx-module/cache/standalone_cache.hpp"
#include "tools/tune/findings.hpp"

namespace edgelink::tune {

// Replays requests through the module's own cache, for every zone size at once, each without
// admission and with it.
//
// A large zone is replayed in miniature: a cache 1/n of its size gets the requests for 1/n of the
// codes. A sample may be lucky, so a miniature is used only to tell how its misses compare with
// those of the next smaller zone on the same codes.
class ZoneReplay {
 public:
  explicit ZoneReplay(const Assumptions& assumptions)
      : assumptions_(assumptions), target_(assumptions.target_bytes, 'x') {
    // The first miniature needs a whole zone to be compared with.
    if (assumptions.zone_bytes.front() > kLargestWhole) add_zones(kLargestWhole);
    for (const std::uint64_t bytes : assumptions.zone_bytes) {
      add_zones(bytes);
    }
  }

  void request(const HashedKey& key, bool exists, std::int64_t now_ms) {
    // From 0 to 1, and independent of the bits by which the cache places the key.
    const double position = static_cast<double>((key.hash * 0x9E3779B97F4A7C15) >> 11) * 0x1p-53;
    bool smaller_missed[2] = {};
    for (Zone& zone : zones_) {
      if (position >= zone.sample_share) return;
      bool& missed = smaller_missed[zone.admission];
      zone.misses_of_smaller += missed;
      missed = !is_hit(*zone.cache, key, exists, now_ms);
      zone.misses += missed;
    }
  }

  // The misses so far. The rates are left to the caller.
  std::vector<ZoneFinding> findings() const {
    std::vector<ZoneFinding> all;
    double estimates[2] = {};
    for (const Zone& zone : zones_) {
      double& misses = estimates[zone.admission];
      if (zone.sample_share == 1) {
        misses = zone.misses;
      } else if (zone.misses_of_smaller > 0) {
        misses *= zone.misses / zone.misses_of_smaller;
      }
      if (zone.bytes < assumptions_.zone_bytes.front()) continue;
      const bool is_filled = zone.cache->stats().evictions > 0;
      all.push_back({static_cast<double>(zone.bytes), zone.admission, is_filled, misses});
    }
    return all;
  }

  // How much of a zone each link takes, found by filling one.
  double bytes_per_link() const {
    StandaloneCache cache(cache_bytes_in_zone(kLargestWhole));
    int links = 0;
    for (; cache.stats().evictions == 0; ++links) {
      const std::string code = std::to_string(1'000'000 + links);  // as long as a generated one
      cache.store({{"", code}, hash_key({"", code}, 0)}, {.target = target_}, 1, OpenGuard());
    }
    return static_cast<double>(kLargestWhole) / links;
  }

 private:
  static constexpr std::uint64_t kLargestWhole = 8 * kMegabyte;

  struct Zone {
    std::uint64_t bytes;
    bool admission;
    double sample_share;
    std::unique_ptr<StandaloneCache> cache;
    // Both count only the requests in this zone's sample.
    double misses = 0;
    double misses_of_smaller = 0;
  };

  void add_zones(std::uint64_t bytes) {
    const std::size_t size = cache_bytes_in_zone(std::min(bytes, kLargestWhole));
    const auto share = static_cast<double>(size) / static_cast<double>(cache_bytes_in_zone(bytes));
    for (const bool admission : {false, true}) {
      zones_.push_back({bytes, admission, share,
                        std::make_unique<StandaloneCache>(size, CacheOptions{admission})});
    }
  }

  bool is_hit(LinkCache& cache, const HashedKey& key, bool exists, std::int64_t now_ms) {
    const LinkCache::Found found = cache.find(key, now_ms, found_);
    if (!exists) {
      if (found == LinkCache::Found::kMissing) return true;
      cache.store_missing(key, now_ms + assumptions_.negative_ttl.count(), OpenGuard());
      return false;
    }
    const std::int64_t ttl_ms = assumptions_.cache_ttl.count();
    const bool hit = found == LinkCache::Found::kLink && now_ms < found_.fresh_until_ms;
    // As on an edge, a hit in the last fifth of a life renews it, and jitter takes 5% off the mean.
    if (!hit || found_.fresh_until_ms - now_ms < ttl_ms / 5) {
      cache.store(key, {.target = target_}, now_ms + ttl_ms - ttl_ms / 20, OpenGuard());
    }
    return hit;
  }

  Assumptions assumptions_;
  std::string target_;
  std::vector<Zone> zones_;  // the smallest first
  CachedLink found_;
};

}  // namespace edgelink::tune
