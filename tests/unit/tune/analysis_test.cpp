#include "tools/tune/analysis.hpp"

#include <gmock/gmock.h>

#include "tests/bench/numbered_cache.hpp"
#include "tools/tune/report.hpp"

namespace edgelink::tune {
namespace {

using namespace std::chrono_literals;

constexpr bool kLink = true;
constexpr bool kUnknown = false;

Assumptions assuming(std::vector<std::uint64_t> zone_bytes = {kMegabyte}) {
  return {std::move(zone_bytes), 100, 1h, 10s, 24h};
}

void add(Analysis& analysis, std::uint64_t number, std::int64_t time_ms = 0, bool exists = kLink,
         std::string_view client = "192.0.2.1") {
  const std::string code = test::code_of(number);
  analysis.add({time_ms, client, code, exists, "/" + code});
}

TEST(ZipfFit, RecoversTheExponent) {
  for (const double exponent : {0.6, 0.8, 1.0, 1.2, 1.5}) {
    test::Zipf zipf(100'000, exponent);
    std::vector<std::uint64_t> counts(100'000);
    for (int i = 0; i < 50'000; ++i) {
      ++counts[zipf()];
    }
    RequestHistogram histogram;
    for (const std::uint64_t count : counts) {
      if (count > 0) ++histogram[count];
    }
    EXPECT_NEAR(fit_zipf(rank_links(histogram)).value().exponent, exponent, 0.03);
  }
}

TEST(ZipfFit, IsFlatForEqualLinksAndAbsentForTooFew) {
  EXPECT_EQ(fit_zipf(rank_links({{50, 1000}})).value().exponent, 0);
  EXPECT_FALSE(fit_zipf(rank_links({{900, 1}, {1, 1000}})));
}

TEST(KeySample, StaysBoundedKeepsEarlyKeysAndEstimatesTheRest) {
  KeySample<int> sample(2000);
  for (std::uint64_t number = 0; number < 50'000; ++number) {
    sample.find(test::hashed(test::code_of(number)).hash);
  }
  int members = 0;
  sample.for_each([&](int, double) { ++members; });
  EXPECT_LE(members, 4000);
  EXPECT_NEAR(sample.distinct_keys(), 50'000, 4000);
  EXPECT_EQ(sample.find(test::hashed(test::code_of(0)).hash).weight, 1);
}

TEST(ZoneReplay, AMiniatureMissesAsOftenAsTheWholeZone) {
  Assumptions assumptions = assuming({24 * kMegabyte});
  assumptions.target_bytes = 4000;  // so that few requests fill it
  ZoneReplay replay(assumptions);
  test::NumberedCache whole(cache_bytes_in_zone(24 * kMegabyte));
  test::Zipf zipf(50'000, 0.9);
  constexpr int kRequests = 40'000;
  double misses = 0;
  for (int i = 0; i < kRequests; ++i) {
    const std::uint64_t number = zipf();
    replay.request(test::hashed(test::code_of(number)), true, 0);
    if (whole.has(number)) continue;
    whole.put(number, 4000);
    ++misses;
  }
  const std::vector<ZoneFinding> zones = replay.findings();
  ASSERT_EQ(zones.size(), 2);
  EXPECT_TRUE(zones[0].filled);
  EXPECT_NEAR(zones[0].misses / kRequests, misses / kRequests, 0.01);
}

TEST(Analysis, CountsScannersButNotARepeatedDeadLink) {
  Analysis analysis(assuming());
  for (std::uint64_t i = 0; i < 1000; ++i) {
    add(analysis, i % 10);
    add(analysis, i % 10);
    add(analysis, 5000, 0, kUnknown);
    add(analysis, 10'000 + i, 0, kUnknown);
  }
  const Findings findings = analysis.findings();
  EXPECT_EQ(findings.unknown_requests, 2000);
  EXPECT_NEAR(findings.scanner_share, 0.25, 0.001);
  EXPECT_NEAR(findings.zones[0].warm_hit_rate, 0.75, 0.005);
  EXPECT_NEAR(findings.zones[0].postgres_share, 0.25, 0.005);
  EXPECT_THAT(report_on(findings).directives, testing::Contains(testing::HasSubstr("404_budget")));
}

TEST(Analysis, ACdnFetchesOncePerLifetimeInEachOfItsCaches) {
  for (const std::uint64_t caches : {1, 3}) {
    Assumptions assumptions = assuming();
    assumptions.cdn_caches = caches;
    Analysis analysis(assumptions);
    for (std::int64_t i = 0; i < 6000; ++i) {
      add(analysis, 1, i / 50 * 5000, kLink, "192.0.2." + std::to_string(i % 50));
    }
    const Findings findings = analysis.findings();
    EXPECT_EQ(findings.seconds, 596);
    EXPECT_EQ(findings.peak_per_second, 50);
    ASSERT_EQ(findings.cdn[2].s_maxage, 60);
    EXPECT_DOUBLE_EQ(findings.cdn[2].hit_rate, 1 - 10.0 * static_cast<double>(caches) / 6000);
  }
}

TEST(Analysis, ALapsedLinkIsAMissThatRedisAnswers) {
  Analysis analysis(assuming());
  for (std::int64_t hour = 0; hour < 20; hour += 2) {
    add(analysis, 1, hour * 3'600'000);
  }
  const ZoneFinding zone = analysis.findings().zones[0];
  EXPECT_EQ(zone.hit_rate, 0);
  EXPECT_EQ(zone.warm_hit_rate, 0);
  EXPECT_EQ(zone.postgres_share, 0);
}

TEST(Analysis, CarriesOnThroughLogsJoinedInTheWrongOrder) {
  Analysis analysis(assuming());
  for (const std::int64_t second : {9000, 9010, 9009, 9020, 1000, 1030}) {
    add(analysis, 1, second * 1000);
  }
  EXPECT_EQ(analysis.findings().seconds, 51);
  EXPECT_EQ(analysis.findings().jumps_back, 1);
}

TEST(Analysis, SortsLinesThatAreOutOfOrderWithinEachMinute) {
  Analysis analysis(assuming());
  for (std::int64_t line = 0; line < 1800; ++line) {
    add(analysis, 1, (line / 180 * 60 + line * 37 % 60) * 1000);
  }
  const Findings findings = analysis.findings();
  EXPECT_EQ(findings.peak_per_second, 3);
  EXPECT_EQ(findings.seconds, 600);
  ASSERT_EQ(findings.cdn[0].s_maxage, 1);
  EXPECT_DOUBLE_EQ(findings.cdn[0].hit_rate, 2.0 / 3);
}

TEST(Analysis, KeepsOneCodeOnTwoHostsApart) {
  Analysis analysis(assuming());
  for (const char* host : {"a.example", "b.example", "a.example"}) {
    analysis.add({.code = "promo", .host = host});
  }
  EXPECT_EQ(analysis.findings().distinct_links, 2);
}

TEST(Advice, IsTheSmallestZoneThatDoesNearlyAsWellAsAny) {
  Analysis analysis(assuming({kMegabyte, 4 * kMegabyte, 16 * kMegabyte}));
  for (std::uint64_t i = 0; i < 24'000; ++i) {
    add(analysis, i % 10'000);
  }
  EXPECT_THAT(report_on(analysis.findings()).directives,
              testing::ElementsAre(testing::StartsWith("edgelink_zone 4m admission=off;"),
                                   testing::StartsWith("edgelink_s_maxage 60s;"),
                                   testing::StartsWith("edgelink_known_codes 15m;")));
  Findings findings = analysis.findings();
  findings.assumptions.stored_links = 6'000'000'000;
  EXPECT_EQ(report_on(findings).directives.at(2),
            "edgelink_known_codes 8584m;  # for 6000000000 links");
  EXPECT_THAT(report_on(findings).directives.at(0), testing::EndsWith("all 6000000000 links"));
}

}  // namespace
}  // namespace edgelink::tune
