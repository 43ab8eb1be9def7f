#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "common/code.hpp"
#include "tests/bench/numbered_cache.hpp"

namespace edgelink::test {
namespace {

using Found = LinkCache::Found;
using Stored = LinkCache::Stored;

struct ClosedGuard final : StoreGuard {  // NOLINT(cppcoreguidelines-virtual-class-destructor)
  bool allows() const noexcept override { return false; }
};

TEST(LinkCache, ComparesWholeKeysWhenHashesCollide) {
  NumberedCache cache(kMiB);
  const std::vector<LinkKey> keys = {
      {"", "aB1"}, {"", "Ab1"}, {"a", "B1"}, {"b", "B1"}, {"", "aB"}};
  for (const LinkKey key : keys) {
    EXPECT_EQ(cache.find({key, 7}, kNow, cache.last), Found::kNothing);
    const std::string target = joined(key);
    cache.store({key, 7}, {.target = target}, kLater, OpenGuard());
  }
  for (const LinkKey key : keys) {
    ASSERT_EQ(cache.find({key, 7}, kNow, cache.last), Found::kLink);
    EXPECT_EQ(cache.last.link.target, joined(key));
  }
}

TEST(LinkCache, FindsALapsedLinkButNotALapsedNotFound) {
  NumberedCache cache(kMiB);
  cache.put(1);
  cache.put_missing(2);
  EXPECT_EQ(cache.find(hashed(code_of(1)), kLater + 1, cache.last), Found::kLink);
  EXPECT_EQ(cache.last.fresh_until_ms, kLater);
  EXPECT_EQ(cache.find(hashed(code_of(2)), kLater - 1, cache.last), Found::kMissing);
  EXPECT_EQ(cache.find(hashed(code_of(2)), kLater, cache.last), Found::kNothing);
}

TEST(LinkCache, ARefusalChangesNothing) {
  NumberedCache cache(kMiB);
  cache.put(1);
  const std::string code = code_of(1);
  EXPECT_EQ(cache.store(hashed(code), {}, kLater, ClosedGuard()), Stored::kRefusedByGuard);
  EXPECT_EQ(cache.store_missing(hashed(code), kLater, ClosedGuard()), Stored::kRefusedByGuard);
  ASSERT_TRUE(cache.has(1));
  EXPECT_EQ(cache.last.link.target, target_of(code));
}

TEST(LinkCache, TheSmallestCacheHoldsTheLongestEntriesAndNoLonger) {
  NumberedCache cache(kSmallestCacheBytes);
  const std::string code(kMaxCodeBytes, 'c');
  const std::string domain(kMaxDomainBytes, 'd');
  const HashedKey key = hashed(code, domain);
  EXPECT_EQ(cache.store_missing(key, kLater, OpenGuard()), Stored::kYes);
  EXPECT_EQ(cache.find(key, kNow, cache.last), Found::kMissing);

  const std::string target(kMaxTargetBytes + 1, 't');
  const LinkRecord longest{std::string_view(target).substr(1), kLater, 60, 308, true};
  EXPECT_EQ(cache.store(key, longest, kLater, OpenGuard()), Stored::kYes);
  ASSERT_EQ(cache.find(key, kNow, cache.last), Found::kLink);
  EXPECT_EQ(cache.last.link, longest);

  EXPECT_EQ(cache.store(key, {.target = target}, kLater, OpenGuard()), Stored::kNotAdmitted);
  EXPECT_EQ(cache.find(key, kNow, cache.last), Found::kNothing);
}

TEST(LinkCache, APreloadedLinkEvictsNothingAndIsTheFirstToGo) {
  for (const bool admission : {false, true}) {
    NumberedCache cache(kSmallestCacheBytes, {.admission = admission, .max_entries = 100});
    cache.put_range(0, 40);
    int next = 40;
    while (cache.preload(hashed(code_of(next)), {}, kLater, OpenGuard()) == Stored::kYes) {
      ++next;
    }
    EXPECT_EQ(next, 100);
    EXPECT_EQ(cache.stats().evictions, 0U);
    EXPECT_TRUE(cache.has(99));
    cache.put_range(100, 59);
    EXPECT_EQ(cache.count_held(40, 59), 0);
    EXPECT_EQ(cache.count_held(0, 40) + cache.count_held(99, 60), 100);
  }
}

TEST(LinkCache, AFullPreloadedCacheKeepsWhatIsVisited) {
  NumberedCache cache(kSmallestCacheBytes, {.max_entries = 100, .preload = true});
  for (int i = 0; i < 100; ++i) {
    ASSERT_EQ(cache.preload(hashed(code_of(i)), {}, kLater, OpenGuard()), Stored::kYes);
  }
  EXPECT_TRUE(cache.has(99));
  cache.put_range(100, 99);
  EXPECT_EQ(cache.count_held(0, 100), 1);
  EXPECT_TRUE(cache.has(99));
}

TEST(LinkCache, WorksAtAnotherAddress) {
  NumberedCache original(kMiB);
  original.put_range(0, 1000);
  NumberedCache copy(kMiB);
  std::copy_n(original.memory().data(), kMiB, copy.memory().data());
  std::fill_n(original.memory().data(), kMiB, std::byte{0xFF});
  copy.put_range(1000, 1000);
  EXPECT_EQ(copy.count_held(0, 2000), 2000);
}

TEST(LinkCache, UsesMemoryBeyondFourGigabytes) {
  NumberedCache cache(6144 * kMiB, {.max_entries = 400'000});
  cache.put_range(0, 5000);
  EXPECT_EQ(cache.count_held(0, 5000), 5000);
  EXPECT_GT(cache.stats().capacity_bytes, 6000 * kMiB);
}

TEST(CacheCapacity, FourMegabytesHold21000Links) {
  for (const bool admission : {false, true}) {
    NumberedCache cache(cache_bytes_in_zone(4 * kMiB), {.admission = admission});
    cache.put_range(0, 21'000);
    EXPECT_EQ(cache.count_held(0, 21'000), 21'000);
  }
}

TEST(CacheCapacity, ACapIsExact) {
  for (const std::uint64_t cap : {1, 1000, 10'001}) {
    for (const bool admission : {false, true}) {
      NumberedCache cache(8 * kMiB, {.admission = admission, .max_entries = cap});
      cache.put_range(0, cap * 2);
      EXPECT_EQ(cache.stats().links, cap);
      EXPECT_EQ(cache.stats().evictions, cap);
    }
  }
}

TEST(CacheCapacity, NotFoundEntriesNeverEvictLinks) {
  NumberedCache cache(kMiB);
  cache.put_range(0, 8000);
  const CacheStats before = cache.stats();
  ASSERT_GT(before.evictions, 0);
  for (std::uint64_t number = 100'000; number < 110'000; ++number) {
    cache.put_missing(number);
  }
  EXPECT_EQ(cache.count_held(0, 8000), before.links);
  EXPECT_EQ(cache.look_up(109'999), Found::kMissing);
  EXPECT_EQ(cache.look_up(100'000), Found::kNothing);
}

TEST(CacheCapacity, ALongTargetEvictsOnlyItsOwnSizeInScatteredSmallOnes) {
  for (const bool admission : {false, true}) {
    NumberedCache cache(kMiB, {.admission = admission});
    cache.put_range(0, 14'000, 40);
    for (std::uint64_t number = 0; number < 14'000; number += 2) {
      cache.has(number);
    }
    for (std::uint64_t number = 20'000; number < 20'020; ++number) {
      const std::uint64_t evictions = cache.stats().evictions;
      cache.put(number, kMaxTargetBytes);
      EXPECT_LE(cache.stats().evictions - evictions, kMaxTargetBytes / 72 + 6);
      ASSERT_TRUE(cache.has(number));
      EXPECT_EQ(cache.last.link.target, target_of(code_of(number), kMaxTargetBytes));
    }
  }
}

TEST(CacheCapacity, MixedSizesWasteLittleAndLeakNothing) {
  NumberedCache cache(kSmallestCacheBytes);
  Zipf lengths(2000, 0.9);
  Zipf numbers(5000, 0.8);
  for (int i = 0; i < 20'000; ++i) {
    cache.put(numbers(), 30 + lengths());
  }
  const CacheStats stats = cache.stats();
  EXPECT_GT(stats.used_bytes, (stats.capacity_bytes * 9) / 10);
  for (std::uint64_t number = 0; number < 5000; ++number) {
    cache.drop(hashed(code_of(number)));
  }
  EXPECT_EQ(cache.stats().used_bytes, 0);
}

}  // namespace
}  // namespace edgelink::test
