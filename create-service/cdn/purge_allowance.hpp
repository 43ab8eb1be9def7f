#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "create-service/cdn/cdns.hpp"

namespace edgelink {

// A CDN's rate limit is a token bucket: "25/5m" holds 25, and refills in 5 minutes. Its one piece
// of state is how long it will take to be full.

inline double seconds_per_token(const Cdn& cdn) {
  if (cdn.rate.is_unlimited()) return 0;
  return static_cast<double>(cdn.rate.window.count()) / static_cast<double>(cdn.rate.count);
}

// How much longer the bucket takes to fill after a call with so many tags.
inline double refill_seconds(const Cdn& cdn, std::size_t tags) {
  return seconds_per_token(cdn) * static_cast<double>(cdn.rate_counts_calls ? 1 : tags);
}

// How many of the `due` tags, of which the first `urgent` are urgent, may go now. The lower half of
// the bucket is kept for urgent ones. Many small calls would cost more than one full one, so the
// answer is 0 until the whole batch fits.
inline std::size_t allowed_tags(const Cdn& cdn, double seconds_until_full, std::size_t urgent,
                                std::size_t due) {
  if (cdn.rate.is_unlimited()) return due;
  const auto capacity = static_cast<std::size_t>(cdn.rate.count);
  const std::size_t reserve = urgent > 0 ? 0 : capacity / 2;
  const std::size_t tags =
      cdn.rate_counts_calls ? due : std::min(urgent > 0 ? urgent : due, capacity - reserve);
  const double tokens = static_cast<double>(capacity) - seconds_until_full / seconds_per_token(cdn);
  return tokens >= static_cast<double>(reserve + (cdn.rate_counts_calls ? 1 : tags)) ? tags : 0;
}

}  // namespace edgelink
