#pragma once

#include <algorithm>
#include <chrono>
#include <random>

namespace edgelink {

// How long to wait after `failures` failures in a row: a random time in the upper half of a span
// that doubles from `first` to `longest`.
inline std::chrono::milliseconds jittered_backoff(int failures, std::chrono::milliseconds first,
                                                  std::chrono::milliseconds longest) {
  thread_local std::minstd_rand random(std::random_device{}());
  const auto span = std::min(first * (1L << std::clamp(failures - 1, 0, 20)), longest).count();
  return std::chrono::milliseconds(std::uniform_int_distribution(span / 2, span)(random));
}

}  // namespace edgelink
