#include "tools/tune/zone_replay.hpp"

#include <algorithm>

#include "common/hash.hpp"

namespace edgelink::tune {
namespace {

constexpr std::uint64_t kLargestReplayedBytes = 8 * kMegabyte;

// From 0 to 1, and independent of the bits by which the cache places the key.
double sample_position(std::uint64_t hash) {
  return static_cast<double>((hash * 0x9E3779B97F4A7C15) >> 11) * 0x1p-53;
}

}  // namespace

ZoneReplay::ZoneReplay(const Assumptions& assumptions, bool admission)
    : target_(assumptions.target_bytes, 'x'),
      ttl_ms_(assumptions.cache_ttl.count()),
      negative_ttl_ms_(assumptions.negative_ttl.count()) {
  for (const std::uint64_t zone_bytes : assumptions.zone_bytes) {
    const std::uint64_t cache_bytes = cache_bytes_in_zone(zone_bytes);
    if (zones_.empty() && cache_bytes > kLargestReplayedBytes) {
      add_zone(kLargestReplayedBytes, admission, false);
    }
    add_zone(cache_bytes, admission, true);
  }
  tally_.resize(zones_.size());
}

void ZoneReplay::add_zone(std::uint64_t cache_bytes, bool admission, bool assumed) {
  const std::uint64_t replayed = std::min(cache_bytes, kLargestReplayedBytes);
  zones_.push_back({std::make_unique<StandaloneCache>(replayed, CacheOptions{admission}),
                    static_cast<double>(replayed) / static_cast<double>(cache_bytes), assumed});
}

void ZoneReplay::request(const HashedKey& key, bool exists, std::int64_t now_ms) {
  const double position = sample_position(key.hash);
  const auto samples = [&](std::size_t i) {
    return i < zones_.size() && position < zones_[i].sample_share;
  };
  for (std::size_t i = 0; samples(i); ++i) {
    if (is_hit(*zones_[i].cache, key, exists, now_ms)) continue;
    ++tally_[i].in_own_sample;
    if (samples(i + 1)) ++tally_[i].in_next_sample;
  }
}

bool ZoneReplay::is_hit(LinkCache& cache, const HashedKey& key, bool exists, std::int64_t now_ms) {
  const LinkCache::Found found = cache.find(key, now_ms, found_);
  if (!exists) {
    if (found == LinkCache::Found::kMissing) return true;
    cache.store_missing(key, now_ms + negative_ttl_ms_, OpenGuard());
    return false;
  }
  const bool hit = found == LinkCache::Found::kLink && now_ms < found_.fresh_until_ms;
  // As on an edge, a hit in the last fifth of a life renews it, and jitter takes 5% off the mean.
  if (!hit || found_.fresh_until_ms - now_ms < ttl_ms_ / 5) {
    cache.store(key, {.target = target_}, now_ms + ttl_ms_ - ttl_ms_ / 20, OpenGuard());
  }
  return hit;
}

std::vector<double> ZoneReplay::misses_since(const Tally& earlier) const {
  std::vector<double> estimates;
  double estimate = 0;
  double smaller_zone_misses = 0;
  for (std::size_t i = 0; i < zones_.size(); ++i) {
    const Misses before = earlier.empty() ? Misses() : earlier[i];
    const auto misses = static_cast<double>(tally_[i].in_own_sample - before.in_own_sample);
    if (zones_[i].sample_share == 1) {
      estimate = misses;
    } else if (smaller_zone_misses > 0) {
      estimate *= misses / smaller_zone_misses;
    }
    smaller_zone_misses = static_cast<double>(tally_[i].in_next_sample - before.in_next_sample);
    if (zones_[i].assumed) estimates.push_back(estimate);
  }
  return estimates;
}

std::vector<bool> ZoneReplay::filled() const {
  std::vector<bool> filled;
  for (const Zone& zone : zones_) {
    if (zone.assumed) filled.push_back(zone.cache->stats().evictions > 0);
  }
  return filled;
}

double zone_bytes_per_link(std::size_t target_bytes) {
  StandaloneCache cache(cache_bytes_in_zone(kLargestReplayedBytes));
  const std::string target(target_bytes, 'x');
  int links = 0;
  for (; cache.stats().evictions == 0; ++links) {
    const std::string code = std::to_string(1'000'000 + links);  // as long as a generated one
    cache.store({{"", code}, hash_key({"", code}, 0)}, {.target = target}, 1, OpenGuard());
  }
  return static_cast<double>(kLargestReplayedBytes) / links;
}

}  // namespace edgelink::tune
