#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "create-service/base/time.hpp"

namespace edgelink::tune {

// The links that had the same number of requests, at the middle of their ranks.
struct RankPoint {
  double rank = 0;
  double requests = 0;
  double links = 0;
};

// requests = top_requests * rank ^ -exponent
struct ZipfFit {
  double exponent = 0;
  double top_requests = 0;
};

// From a number of requests to how many links had that many.
using RequestHistogram = std::map<std::uint64_t, double, std::greater<>>;

// The most popular first.
std::vector<RankPoint> rank_links(const RequestHistogram& histogram);

// Empty if too few links were asked for often enough to tell.
std::optional<ZipfFit> fit_zipf(const std::vector<RankPoint>& ranking);

inline constexpr std::uint64_t kMegabyte = 1024 * 1024;

// What a log cannot say.
struct Assumptions {
  std::vector<std::uint64_t> zone_bytes;  // ascending
  std::size_t target_bytes = 0;
  Duration cache_ttl{};
  Duration negative_ttl{};
  Duration redis_ttl{};
  std::uint64_t cdn_caches = 1;
  std::optional<std::uint64_t> stored_links;
};

struct LineCounts {
  std::uint64_t total = 0;  // blank ones apart
  std::uint64_t unparsed = 0;
  std::string first_unparsed;  // "access.log:17"
};

// Rates and shares are fractions of the requests for codes. "Warm" is over their second half.
struct ZoneFinding {
  std::uint64_t bytes = 0;
  bool admission = false;
  bool filled = false;
  double hit_rate = 0;
  double warm_hit_rate = 0;
  double redis_share = 0;     // warm
  double postgres_share = 0;  // warm
};

// Shares and rates here are fractions of the requests for links. The first of each pair is with the
// shipped VCL, and the second for a CDN that keys on the whole URL.
struct CdnCost {
  std::string cause;
  double share = 0;
  double share_by_url = 0;
};

struct CdnFinding {
  std::int64_t s_maxage = 0;
  double hit_rate = 0;
  double hit_rate_by_url = 0;
  std::vector<CdnCost> costs;  // the largest few
};

struct Findings {
  std::vector<std::string> log_names;
  Assumptions assumptions;
  LineCounts lines;
  std::uint64_t link_requests = 0;
  std::uint64_t unknown_requests = 0;
  std::uint64_t jumps_back = 0;  // in the log's times
  double seconds = 0;
  std::uint64_t peak_per_second = 0;
  double distinct_links = 0;
  double scanner_share = 0;
  std::vector<RankPoint> ranking;
  std::optional<ZipfFit> zipf;
  std::vector<ZoneFinding> zones;  // by size, without admission and then with it
  std::vector<CdnFinding> cdn;
  bool knows_dependencies = false;  // the log says what its answers depend on
  double zone_bytes_per_link = 0;

  double code_requests() const { return static_cast<double>(link_requests + unknown_requests); }
  // The mean rate of this share of the requests for codes.
  double per_second(double share) const { return share * code_requests() / seconds; }
};

}  // namespace edgelink::tune
