#include "tools/tune/findings.hpp"

#include <algorithm>
#include <cmath>

namespace edgelink::tune {
namespace {

// Below this, a link's count says more about luck than about its popularity.
constexpr double kFewestRequests = 5;
constexpr double kFewestLinks = 10;

// Least squares on the logarithms, each point weighted by its requests.
ZipfFit fit_line(const std::vector<RankPoint>& ranking, double luck) {
  double total = 0, sum_x = 0, sum_y = 0, sum_xx = 0, sum_xy = 0;
  for (const RankPoint& point : ranking) {
    if (point.requests < kFewestRequests) break;
    const double weight = point.links * point.requests;
    const double x = std::log(point.rank);
    const double y = std::log(point.requests - luck);
    total += weight;
    sum_x += weight * x;
    sum_y += weight * y;
    sum_xx += weight * x * x;
    sum_xy += weight * x * y;
  }
  const double spread = sum_xx - sum_x * sum_x / total;
  const double slope = spread > 1e-9 * total ? (sum_xy - sum_x * sum_y / total) / spread : 0;
  return {std::max(0.0, -slope), std::exp((sum_y - slope * sum_x) / total)};
}

}  // namespace

std::vector<RankPoint> rank_links(const RequestHistogram& histogram) {
  std::vector<RankPoint> ranking;
  ranking.reserve(histogram.size());
  double ahead = 0;
  for (const auto& [requests, links] : histogram) {
    ranking.push_back({ahead + (links + 1) / 2, static_cast<double>(requests), links});
    ahead += links;
  }
  return ranking;
}

std::optional<ZipfFit> fit_zipf(const std::vector<RankPoint>& ranking) {
  double links = 0;
  for (const RankPoint& point : ranking) {
    if (point.requests >= kFewestRequests) links += point.links;
  }
  if (links < kFewestLinks) return std::nullopt;
  // More links are lifted to a count by luck than are lowered to it, since there are more below. On
  // a Zipf curve that adds 1 / (2 * exponent) requests at every rank.
  const double rough_exponent = fit_line(ranking, 0).exponent;
  return fit_line(ranking, 1 / (2 * std::max(rough_exponent, 0.4)));
}

}  // namespace edgelink::tune
