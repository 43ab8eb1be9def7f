// Prints how a busy cache treats a suddenly viral link, and its hot set during a scan.

#include <cstdio>
#include <string>

#include "tests/bench/numbered_cache.hpp"

int main(int argc, char** argv) {
  using namespace edgelink::test;
  if (argc != 2) {
    std::fputs("usage: bench_admission on|off\n", stderr);
    return 2;
  }
  constexpr std::uint64_t kLinks = 1'000'000;
  constexpr std::uint64_t kEntries = 10'000;
  constexpr std::uint64_t kHot = 1000;
  Zipf zipf(kLinks, 1.0);
  NumberedCache cache(64 * kMiB,
                      {.admission = argv[1] == std::string("on"), .max_entries = kEntries});
  const auto ordinary_traffic = [&](std::uint64_t requests) {
    while (requests-- > 0)
      cache.request(zipf());
  };
  ordinary_traffic(kLinks);

  std::uint64_t unseen = 2 * kLinks;
  int viral_hits = 0;
  for (int link = 0; link < 100; ++link, ++unseen) {
    for (int request = 1; request <= 3; ++request) {
      viral_hits += cache.request(unseen) && request == 3 ? 1 : 0;
      ordinary_traffic(3000);
    }
  }

  for (std::uint64_t scanned = 0; scanned < 10 * kEntries; ++scanned) {
    cache.request(unseen++);
  }
  int hot_hits = 0;
  for (std::uint64_t link = 0; link < kHot; ++link) {
    hot_hits += cache.request(link) ? 1 : 0;
  }
  std::printf("%d %d\n", viral_hits, hot_hits);
}
