#include "tools/tune/replay.hpp"

#include <algorithm>

#include "common/hash.hpp"
#include "common/text.hpp"

namespace edgelink::tune {
namespace {

constexpr std::uint64_t kLargestReplayedBytes = 8 * kMegabyte;

// From 0 to 1, and independent of the bits by which the cache places the key.
double sample_position(std::uint64_t hash) {
  return static_cast<double>((hash * 0x9E3779B97F4A7C15) >> 11) * 0x1p-53;
}

// The shipped VCL keeps a link's variants no longer than this.
constexpr std::int64_t kLongestVariantSeconds = 600;
constexpr std::size_t kMaxCauses = 1000;
constexpr std::size_t kCausesShown = 5;
constexpr const char* kAnyQuery = "other query parameters";

// Click ids are longer than a campaign's names, so the parameter with the longest value is blamed.
std::string blamed_parameter(std::string_view query) {
  std::string_view blamed;
  for (std::size_t longest = 0; !query.empty();) {
    std::string_view value = take_until(query, '&');
    const std::string_view name = take_until(value, '=');
    if (value.size() <= longest) continue;
    longest = value.size();
    blamed = name;
  }
  return blamed.empty() || blamed.size() > 40 ? kAnyQuery
                                              : "the query parameter " + std::string(blamed);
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

// A log has neither the visitor's language nor the country, so those make no variants here.
CdnReplay::Request CdnReplay::request_for(const LoggedRequest& logged, std::uint64_t caches) {
  const auto depends_on = [&](std::string_view part) {
    return logged.depends.find(part) != std::string_view::npos;
  };
  const std::uint64_t cache = hash_bytes(logged.client, 0) % caches;
  const std::uint64_t link = hash_bytes(logged.code, hash_bytes(logged.host, cache));
  if (depends_on("private")) return {.by_link = link, .cause = "answers that are never cached"};

  Request request{link, link, link};
  if (!logged.query.empty()) {
    request.cause = blamed_parameter(logged.query);
    (depends_on("query") ? request.by_variant : request.by_url) = hash_bytes(logged.query, link);
    if (depends_on("query")) request.by_url = 0;
  }
  if (depends_on("agent")) request.by_variant = hash_bytes(logged.user_agent, request.by_variant);
  if (depends_on("agent") || depends_on("language") || depends_on("country")) {
    request.by_url = 0;
    request.cause = "links with rules";
  }
  return request;
}

void CdnReplay::add(const Request& request, std::int64_t now_ms) {
  const auto ask = [&](Cache& cache, std::uint64_t key, std::int64_t longest, Misses& misses) {
    const auto [held_until, weight] = key == 0 ? Cache::Member() : cache.find(key);
    for (std::size_t i = 0; i < kSMaxAges.size(); ++i) {
      if (key == 0) ++misses[i];
      if (held_until == nullptr || now_ms < (*held_until)[i]) continue;
      (*held_until)[i] = now_ms + std::min(kSMaxAges[i], longest) * 1000;
      misses[i] += weight;
    }
  };
  const bool is_named = misses_.size() < kMaxCauses || misses_.contains(request.cause);
  MissesByKey& misses = misses_[is_named ? request.cause : kAnyQuery];
  const bool is_variant = request.by_variant != request.by_link;
  ask(links_, request.by_link, kSMaxAges.back(), misses.by_link);
  ask(variants_, request.by_variant, is_variant ? kLongestVariantSeconds : kSMaxAges.back(),
      misses.by_variant);
  ask(urls_, request.by_url, kSMaxAges.back(), misses.by_url);
}

// A cause costs the misses that its requests have beyond those of a cache by link.
std::vector<CdnFinding> CdnReplay::findings(double link_requests) const {
  const auto share = [&](double count) {
    return std::clamp(count / std::max(link_requests, 1.0), 0.0, 1.0);
  };
  std::vector<CdnFinding> findings;
  for (std::size_t i = 0; i < kSMaxAges.size(); ++i) {
    CdnFinding& finding = findings.emplace_back(CdnFinding{.s_maxage = kSMaxAges[i]});
    double by_variant = 0;
    double by_url = 0;
    CdnCost lapses{"first visits and lapsed copies"};
    for (const auto& [cause, misses] : misses_) {
      by_variant += misses.by_variant[i];
      by_url += misses.by_url[i];
      const double unavoidable = cause.empty() ? link_requests : misses.by_link[i];
      lapses.share += share(std::min(misses.by_variant[i], unavoidable));
      lapses.share_by_url += share(std::min(misses.by_url[i], unavoidable));
      if (cause.empty()) continue;
      finding.costs.push_back({cause, share(misses.by_variant[i] - unavoidable),
                               share(misses.by_url[i] - unavoidable)});
    }
    finding.hit_rate = share(link_requests - by_variant);
    finding.hit_rate_by_url = share(link_requests - by_url);
    finding.costs.push_back(lapses);
    std::ranges::sort(finding.costs, std::greater(),
                      [](const CdnCost& cost) { return cost.share + cost.share_by_url; });
    finding.costs.resize(std::min(finding.costs.size(), kCausesShown));
  }
  return findings;
}

}  // namespace edgelink::tune
