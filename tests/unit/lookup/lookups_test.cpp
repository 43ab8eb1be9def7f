#include "nginx-module/lookup/lookups.hpp"

#include <gtest/gtest.h>

#include <set>
#include <string>
#include <vector>

#include "nginx-module/lookup/log_follower.hpp"
#include "nginx-module/lookup/not_found_budget.hpp"
#include "tests/unit/lookup/fakes.hpp"

namespace edgelink::test {
namespace {

// A primary alone, which the test answers for.
struct OnlyPrimary final : Transport {
  Asked ask(Tier tier, Question& question) noexcept override {
    if (tier != Tier::kPrimary) return Asked::kNoSuchTier;
    questions.push_back(&question);
    return Asked::kYes;
  }
  void refill(LinkKey /*key*/, const VersionedRecord& /*record*/, bool /*all*/) noexcept override {}
  bool is_starting() const noexcept override { return false; }
  void resume_after(std::int64_t /*delay_ms*/) noexcept override {}

  void answer_all(const LinkRecord& link) {
    for (Question* question : std::exchange(questions, {})) {
      question->answer({Answer::Kind::kRecord, Tier::kPrimary, {link, 1, 0}});
    }
  }

  std::vector<Question*> questions;
};

struct IdleWaiter final : Waiter {
  void finish(const Outcome& /*outcome*/) noexcept override {}
};

class OneWorker : public testing::Test {
 protected:
  OneWorker() {
    follower.apply(follower.next_request(100), {.lineage = {1, 1}, .from_primary = true});
  }

  void fill(const HashedKey& key, const LinkRecord& link) {
    IdleWaiter waiter;
    lookups.start(key, policy, waiter);
    primary.answer_all(link);
  }

  FakeClock clock;
  ZoneMemory memory;
  Zone zone = memory.format({}, 1, clock);
  OnlyPrimary primary;
  LogFollower follower{zone, zone.counters()[0], clock, 100};
  Lookups lookups{zone, zone.counters()[0], clock, primary, 1};
  LookupPolicy policy{.link_ttl_ms = 10'000, .stale_ms = 5000};
  const HashedKey key = zone.hashed({.code = "a"});
  const LinkRecord link{.target = "https://example.com/"};
  CachedLink buffer;
};

TEST_F(OneWorker, AHotLinkNeverMisses) {
  fill(key, link);
  for (int tick = 0; tick < 1000; ++tick) {
    clock.now += 100;
    ASSERT_TRUE(lookups.cached(key, policy, buffer)) << tick;
    ASSERT_LE(primary.questions.size(), 1);
    if (tick % 5 == 0) primary.answer_all(link);
  }
  EXPECT_LE(zone.counters()[0].refreshes.value(), 15);
}

TEST_F(OneWorker, ALinkLapsesFromItsFillAndIsStaleForAsLongAsConfigured) {
  fill(key, link);
  ASSERT_TRUE(lookups.cached(key, policy, buffer));
  clock.now = buffer.fresh_until_ms;
  EXPECT_FALSE(lookups.cached(key, policy, buffer));
  clock.now += policy.stale_ms - 1;
  EXPECT_EQ(lookups.fallback(key, policy, buffer).source, Source::kStale);
  clock.now += 1;
  EXPECT_EQ(lookups.fallback(key, policy, buffer).kind, Outcome::Kind::kUnavailable);
}

TEST_F(OneWorker, LifetimesAreSpreadOverTheirLastTenth) {
  std::set<std::int64_t> lifetimes;
  for (int i = 0; i < 100; ++i) {
    fill(key, link);
    lookups.cached(key, policy, buffer);
    lifetimes.insert(buffer.fresh_until_ms - clock.now);
  }
  EXPECT_GT(lifetimes.size(), 50);
  EXPECT_GE(*lifetimes.begin(), 9000);
  EXPECT_LE(*lifetimes.rbegin(), 10'000);
}

TEST_F(OneWorker, ExpiryIsExactWithAnyTimeLeftAtTheFill) {
  for (const std::int64_t left : {400, 0}) {
    const std::int64_t expiry = clock.now + left;
    fill(key, {.target = link.target, .expires_at_ms = expiry});
    const LinkRecord cached = lookups.cached(key, policy, buffer).value().link;
    EXPECT_TRUE(cached.is_live(expiry - 1));
    EXPECT_FALSE(cached.is_live(expiry));
  }
}

TEST_F(OneWorker, LookupsInFlightAreBounded) {
  std::size_t started = 0;
  for (std::size_t i = 0; i < Lookups::kMaxInFlight + 10; ++i) {
    IdleWaiter waiter;
    started += lookups.start(zone.hashed({.code = std::to_string(i)}), policy, waiter) ? 1 : 0;
  }
  EXPECT_EQ(started, Lookups::kMaxInFlight);
  primary.answer_all(link);
  IdleWaiter waiter;
  EXPECT_TRUE(lookups.start(key, policy, waiter));
}

TEST_F(OneWorker, TheLeasePassesOnOnlyWhenItLapses) {
  LogFollower other(zone, zone.counters()[1], clock, 101);
  ASSERT_TRUE(follower.hold_lease(150));
  clock.now += 149;
  EXPECT_FALSE(other.hold_lease(150));
  clock.now += 1;
  EXPECT_FALSE(other.hold_lease(150, 1));
  EXPECT_TRUE(other.hold_lease(150));
  EXPECT_FALSE(follower.hold_lease(150));
}

TEST_F(OneWorker, ABudgetRefillsAtItsRate) {
  const NotFoundBudget budget(zone, {.microseconds_each = 100'000, .burst = 3}, "\1\2\3\4");
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(budget.wait_ms(clock.now), 0);
    budget.charge(clock.now);
  }
  EXPECT_EQ(budget.wait_ms(clock.now), 100);
  EXPECT_EQ(budget.wait_ms(clock.now + 100), 0);
}

TEST(Breaker, BacksOffFurtherUntilAConnectionHasLasted) {
  Breaker breaker;
  Jitter jitter(1);
  EXPECT_EQ(breaker.open(0, jitter), 0);
  for (const std::int64_t most : {50, 100, 200, 400, 800, 1600, 2000, 2000}) {
    breaker.close(0);
    const std::int64_t delay = breaker.open(10, jitter);
    EXPECT_GE(delay, most / 2);
    EXPECT_LE(delay, most);
  }
  breaker.close(0);
  EXPECT_EQ(breaker.open(Breaker::kSettledAfterMs, jitter), 0);
}

TEST(Breaker, StaysLongerWithEachReplicaAndStartsOverAfterAPrimary) {
  Breaker breaker;
  std::int64_t now = 5000;
  const auto expect_delay = [&](std::int64_t delay_ms) {
    breaker.close(now);
    now += delay_ms;
    EXPECT_FALSE(breaker.should_leave_replica(now - 1)) << delay_ms;
    EXPECT_TRUE(breaker.should_leave_replica(now)) << delay_ms;
  };
  for (const std::int64_t delay_ms : {1000, 4000, 16'000, 60'000, 60'000}) {
    expect_delay(delay_ms);
  }
  breaker.close(now);
  now += 3'600'000;
  EXPECT_TRUE(breaker.should_leave_replica(now));
  expect_delay(1000);
}

}  // namespace
}  // namespace edgelink::test
