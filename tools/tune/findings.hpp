#pragma once

#include <cstdint>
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

// Rates and shares are fractions of the requests for codes. "Warm" is over their second half.
struct ZoneFinding {
  double bytes = 0;
  bool admission = false;
  bool filled = false;
  double misses = 0;
  double hit_rate = 0;
  double warm_hit_rate = 0;
  double postgres_share = 0;  // warm; Redis gets every miss
};

// Shares and rates here are fractions of the requests for links. They are for the shipped VCL, and
// "by URL" for a CDN that keys on the whole URL.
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
  Assumptions assumptions;
  std::uint64_t lines = 0;  // blank ones apart
  std::uint64_t unparsed_lines = 0;
  std::string first_unparsed;  // "access.log:17"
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
