#include "nginx-module/lookup/known_codes.hpp"

#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <vector>

#include "nginx-module/lookup/log_follower.hpp"
#include "nginx-module/lookup/lookups.hpp"
#include "nginx-module/lookup/preload.hpp"
#include "tests/unit/lookup/fakes.hpp"

namespace edgelink::test {
namespace {

using FilterStatus = KnownCodes::Status;

TEST(BloomFilter, AtItsCapacityHasEveryKeyAndPassesUnderOnePercentOfOthers) {
  std::vector<std::byte> memory(64 * 1024);
  const BloomFilter filter(memory);
  const auto hash_of = [](std::size_t number) { return hash_bytes(std::to_string(number), 1); };
  EXPECT_GE(filter.capacity() * 12, memory.size() * 8);
  for (std::size_t key = 0; key < filter.capacity(); ++key) {
    filter.add(hash_of(key));
  }
  std::size_t passed = 0;
  for (std::size_t key = 0; key < filter.capacity(); ++key) {
    ASSERT_TRUE(filter.may_contain(hash_of(key)));
    passed += filter.may_contain(hash_of(filter.capacity() + key)) ? 1 : 0;
  }
  EXPECT_LT(passed * 100, filter.capacity());
}

class KnownCodesOfAZone : public testing::Test {
 protected:
  KnownCodesOfAZone() { poll(10, {}); }

  void poll(std::int64_t head, std::vector<LoggedChange> changes) {
    answer(follower.next_request(100), head, std::move(changes));
  }
  void answer(const PollRequest& request, std::int64_t head, std::vector<LoggedChange> changes) {
    follower.apply(request, {.lineage = {1, 1},
                             .head_seq = head,
                             .from_primary = true,
                             .has_cursor_row = true,
                             .changes = std::move(changes)});
  }
  void load(std::string_view keys, std::string_view next = {}) {
    known.add_page(known.next_page().value(), {1, 100, keys, next});
  }
  bool lacks(LinkKey key) const { return known.lacks(zone.hashed(key).hash); }

  FakeClock clock;
  ZoneMemory memory;
  Zone zone = memory.format({}, 1, clock, 4096);
  const KnownCodes& known = zone.known_codes();
  LogFollower follower{zone, zone.counters()[0], clock, 100};
};

TEST_F(KnownCodesOfAZone, ALoadGoesOnFromItsCheckpointUnlessItWasVoided) {
  load("/a", "after a");
  EXPECT_FALSE(lacks({.code = "z"}));
  const CodePageRequest second = known.next_page().value();
  EXPECT_EQ(second.page_cursor, "after a");
  poll(11, {{11, LoggedChange::Effect::kImported}});
  EXPECT_FALSE(known.can_use(second, {1, 100}));
  EXPECT_EQ(known.next_page().value().page_cursor, "");
  EXPECT_FALSE(known.can_use(known.next_page().value(), {2, 100})) << "another timeline";
  load("/a go.example/b/c");
  EXPECT_EQ(known.codes(), 2);
  EXPECT_FALSE(lacks({"go.example", "b/c"}));
  EXPECT_TRUE(lacks({.code = "b/c"}));
}

// A worker that stalls in the middle of a poll has asked for a load, but not yet moved the cursor.
TEST_F(KnownCodesOfAZone, NoPageIsAskedForBeforeTheCursorHasPassedWhatWasMissed) {
  known.load_again(12);
  EXPECT_FALSE(known.next_page());
  poll(12, {});
  EXPECT_EQ(known.next_page().value().log_cursor, 12);
}

TEST_F(KnownCodesOfAZone, AnOverfullFilterStopsLoadingAndDeniesNothing) {
  std::string keys;
  for (std::int64_t i = 0; i < known.capacity() * 5 / 2; ++i) {
    keys += "/" + std::to_string(i) + " ";
  }
  load(keys, "more");
  EXPECT_EQ(known.status(), FilterStatus::kOverfull);
  EXPECT_FALSE(Preload(zone).next_page());
  EXPECT_FALSE(lacks({.code = "z"}));
}

TEST_F(KnownCodesOfAZone, APreloadKeepsUpOnlyWhileItsPagesReachTheCursor) {
  CacheOptions options;
  options.preload = true;
  memory.format(options, 1, clock, 4096);
  poll(10, {});
  const Preload preload(zone);
  const auto fetch = [&](std::string_view next, std::int64_t now_ms) {
    preload.finish_page(preload.next_page().value(), {1, 100, "", next}, now_ms);
  };
  fetch("", 1000);
  poll(11, {});
  EXPECT_FALSE(preload.keeps_up(900));
  fetch("11", 1000);
  EXPECT_TRUE(preload.keeps_up(5000));

  poll(13, {});
  EXPECT_TRUE(preload.keeps_up(900));
  EXPECT_FALSE(preload.keeps_up(1100)) << "it was cut off before the fetch";
  fetch("12", 1050);
  EXPECT_FALSE(preload.keeps_up(900)) << "an import takes many pages";
}

TEST_F(KnownCodesOfAZone, TheAllowanceHasABurstAndARate) {
  const auto allowed = [&] {
    std::int64_t count = 0;
    while (known.take_allowance(clock.now)) {
      ++count;
    }
    return count;
  };
  EXPECT_EQ(allowed(), 50);
  clock.now += 1000;
  EXPECT_EQ(allowed(), 10);
  clock.now += 60'000;
  EXPECT_EQ(allowed(), 50);
}

// A scanner has used up the allowance, and no backend ever answers.
class UnderAScan : public KnownCodesOfAZone, Transport {
 protected:
  struct Guess final : Waiter {
    void finish(const Outcome& outcome) noexcept override { source = outcome.source; }

    std::optional<Source> source;
  };

  UnderAScan() {
    load("/link");
    while (known.take_allowance(clock.now)) {
    }
  }

  bool start(const std::string& code, Guess& guess) {
    return lookups.start(zone.hashed({.code = code}), {.poll_wait_ms = 250}, guess);
  }

  int questions = 0;
  Lookups lookups{zone, zone.counters()[0], clock, *this, 1};

 private:
  Asked ask(Tier /*tier*/, Question& /*question*/) noexcept override {
    ++questions;
    return Asked::kYes;
  }
  void refill(LinkKey /*key*/, const VersionedRecord& /*record*/, bool /*all*/) noexcept override {}
  bool is_starting() const noexcept override { return false; }
  void resume_after(std::int64_t /*delay_ms*/) noexcept override {}
};

TEST_F(UnderAScan, APollAnswersOnlyTheRequestsThatCameBeforeIt) {
  Guess early;
  Guess late;
  start("dead", early);
  const PollRequest request = follower.next_request(100);
  start("dead", late);
  answer(request, 10, {});
  lookups.resume();
  EXPECT_EQ(early.source, Source::kFilter);
  EXPECT_FALSE(late.source);
}

TEST_F(UnderAScan, AServerThatIsBehindWhatALookupHasSeenAnswersNobody) {
  Guess guess;
  start("new", guess);
  zone.log().newest_read_seq = 11;
  poll(10, {});
  lookups.resume();
  EXPECT_FALSE(guess.source);
  EXPECT_EQ(questions, 0);
  clock.now += 250;
  lookups.resume();
  EXPECT_EQ(questions, 1);
}

TEST_F(UnderAScan, GuessesLeaveRoomForLinks) {
  std::vector<Guess> guesses(Lookups::kMaxInFlight);
  std::size_t started = 0;
  while (started < guesses.size() && start("guess" + std::to_string(started), guesses[started])) {
    ++started;
  }
  EXPECT_EQ(started, Lookups::kMaxInFlight / 2);
  EXPECT_TRUE(start("link", guesses.back()));
}

}  // namespace
}  // namespace edgelink::test
