#include <gtest/gtest.h>

#include <list>
#include <unordered_map>

#include "tests/bench/numbered_cache.hpp"

namespace edgelink::test {
namespace {

class TextbookLru {
 public:
  explicit TextbookLru(std::size_t capacity) : capacity_(capacity) {}

  bool request(std::uint64_t number) {
    if (const auto place = places_.find(number); place != places_.end()) {
      order_.splice(order_.begin(), order_, place->second);
      return true;
    }
    places_[number] = order_.insert(order_.begin(), number);
    if (order_.size() > capacity_) {
      places_.erase(order_.back());
      order_.pop_back();
    }
    return false;
  }

 private:
  std::size_t capacity_;
  std::list<std::uint64_t> order_;
  std::unordered_map<std::uint64_t, std::list<std::uint64_t>::iterator> places_;
};

// Per cent, over the second half. `scripts/bench hit_rate` has the full table.
template <typename Cache>
double hit_rate(Cache& cache) {
  constexpr int kRequests = 60'000;
  Zipf zipf(1'000'000, 1.0);
  int hits = 0;
  for (int i = -kRequests; i < kRequests; ++i) {
    hits += cache.request(zipf()) && i >= 0 ? 1 : 0;
  }
  return 100.0 * hits / kRequests;
}

TEST(HitRate, WithoutAdmissionIsThatOfAnLru) {
  NumberedCache by_bytes(kMiB / 2);
  const double rate = hit_rate(by_bytes);
  TextbookLru textbook(by_bytes.stats().links);
  EXPECT_NEAR(rate, hit_rate(textbook), 0.5);

  NumberedCache capped(kMiB, {.max_entries = 1000});
  EXPECT_NEAR(hit_rate(capped), 40.3, 1);
}

TEST(HitRate, WithAdmissionIsThatOfS3Fifo) {
  NumberedCache cache(kMiB, {.admission = true, .max_entries = 1000});
  EXPECT_GT(hit_rate(cache), 50.5 - 1);
}

// Its main queue is full of links that are in constant use.
class BusyCache : public ::testing::Test {
 protected:
  static constexpr std::uint64_t kHot = 900;

  BusyCache() {
    for (int i = 0; i < 5; ++i) {
      request_range(0, kHot);
    }
    request_range(10'000, 500);
  }

  void request_range(std::uint64_t first, std::uint64_t count) {
    for (std::uint64_t number = first; number < first + count; ++number) {
      cache_.request(number);
    }
  }

  NumberedCache cache_{kMiB, {.admission = true, .max_entries = 1024}};
};

TEST_F(BusyCache, KeepsItsHotLinksThroughAScan) {
  request_range(20'000, 10'000);
  EXPECT_EQ(cache_.count_held(0, kHot), kHot);
}

TEST_F(BusyCache, HoldsAViralLinkByItsThirdRequest) {
  // With no other traffic between its requests, and with enough to push it off probation.
  for (const std::uint64_t gap : {0, 50, 150}) {
    const std::uint64_t viral = 100'000 * (gap + 1);
    cache_.request(viral);
    request_range(viral + 1000, gap);
    cache_.request(viral);
    request_range(viral + 2000, 2000);
    EXPECT_TRUE(cache_.request(viral)) << gap;
  }
}

TEST_F(BusyCache, ARefreshedLinkKeepsItsStanding) {
  cache_.put_range(0, kHot);
  request_range(20'000, 2000);
  EXPECT_EQ(cache_.count_held(0, kHot), kHot);
}

TEST_F(BusyCache, GivesWayToANewHotSet) {
  for (int i = 0; i < 12; ++i) {
    request_range(50'000, 800);
  }
  EXPECT_GT(cache_.count_held(50'000, 800), 760);
}

}  // namespace
}  // namespace edgelink::test
