#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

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

}  // namespace edgelink::tune
