// Prints the cache's hit rate, in per cent, over the second half of a run of Zipf requests.

#include <cstdio>
#include <string>

#include "tests/bench/numbered_cache.hpp"

int main(int argc, char** argv) {
  using namespace edgelink::test;
  if (argc != 6) {
    std::fputs("usage: bench_hit_rate LINKS REQUESTS EXPONENT ENTRIES on|off\n", stderr);
    return 2;
  }
  const std::int64_t half = std::stoll(argv[2]) / 2;
  Zipf zipf(std::stoull(argv[1]), std::stod(argv[3]));
  NumberedCache cache(
      64 * kMiB, {.admission = argv[5] == std::string("on"), .max_entries = std::stoull(argv[4])});
  double hits = 0;
  for (std::int64_t i = -half; i < half; ++i) {
    hits += cache.request(zipf()) && i >= 0 ? 1 : 0;
  }
  std::printf("%.2f\n", 100 * hits / static_cast<double>(half));
}
