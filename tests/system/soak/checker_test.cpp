#include "tests/system/soak/checker.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace edgelink::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::StartsWith;

// An alias is created at 1 s and disabled at 10 s. The edge is seen to know by 3 s and by 12 s.
class SoakChecker : public ::testing::Test {
 protected:
  SoakChecker() {
    history.links = {{"promo", kTarget, true, {1, 1.1}, {10, 10.1}}};
    history.readings = {{0, 2.9, 3, 2.5, 0}, {0, 11.9, 12, 11.5, 0}};
    history.stored = {{kTarget, {"promo", true}}};
    history.memory["worker"] = {900, 5000, 5200, 5100, 9000, 5200, 5300, 5250};
    visit(0.5, 404);
    visit(2, 404);
    visit(4, 302);
    visit(11, 302);
    visit(13, 410);
    visit(14, 503);
  }

  SoakVisit& visit(Moment start, int status) {
    history.clicks.counted += status == 302 ? 1 : 0;
    return history.visits.emplace_back(
        SoakVisit{0, 0, start, start + 0.01, status, status == 302 ? kTarget : "", "shm"});
  }

  std::vector<std::string> violations() const { return check_history(history).violations; }

  static constexpr const char* kTarget = "https://example.com/promo";
  History history;
};

TEST_F(SoakChecker, AcceptsWhatThePromisesAllow) {
  EXPECT_THAT(violations(), IsEmpty());
}

TEST_F(SoakChecker, FindsWrongAnswers) {
  visit(5, 302).location = "https://example.com/other";
  visit(3.5, 404);
  visit(3.6, 410);
  visit(13, 302);
  visit(15, 500);
  EXPECT_THAT(violations(), ElementsAre(StartsWith("wrong target"), StartsWith("false 404"),
                                        StartsWith("false 410"), StartsWith("revived link"),
                                        StartsWith("unexpected answer")));
}

TEST_F(SoakChecker, FindsAnswersThatARestoredDatabaseDoesNotGive) {
  history.visits_after_restore = {{.status = 302, .location = kTarget}, {.status = 503}};
  EXPECT_THAT(violations(), ElementsAre(StartsWith("not as restored")));
  history.restored = {{kTarget, {"promo", false, kTarget}}};
  EXPECT_THAT(violations(), IsEmpty());
  history.visits_after_restore[1].status = 410;
  EXPECT_THAT(violations(), ElementsAre(StartsWith("not as restored")));
}

TEST_F(SoakChecker, FindsAProofThatWasCompleteTooEarly) {
  history.links[0].proofs = {{.received = 3.5, .revision = 1}, {11.5, true, 2}};
  EXPECT_THAT(violations(), IsEmpty());
  history.links[0].proofs[1].received = 10.5;
  EXPECT_THAT(violations(), ElementsAre(StartsWith("false proof")));
  history.links[0].proofs = {{.received = 10.5, .revision = 2}};
  EXPECT_THAT(violations(), ElementsAre(StartsWith("false proof"))) << "of an edit";
}

TEST_F(SoakChecker, LetsOnlyAnUnprovenTakedownComeBackFromDisk) {
  history.restarts = {{0, 15, 16}};
  visit(15.5, 0);
  visit(17, 302);
  EXPECT_THAT(violations(), IsEmpty());
  history.links[0].proofs = {{12, true, 2}};
  EXPECT_THAT(violations(), ElementsAre(StartsWith("false proof")));
}

TEST_F(SoakChecker, BindsAnEdgeThatLostItsStateOnceItHasCaughtUp) {
  history.links[0].proofs = {{12, true, 2}};
  history.restarts = {{0, 15, 16, 0, true}};
  history.readings.push_back({0, 17.9, 18, 17.5, 0});
  visit(17, 302);
  EXPECT_THAT(violations(), IsEmpty());
  visit(19, 302);
  EXPECT_THAT(violations(), testing::Contains(StartsWith("false proof")));
}

TEST_F(SoakChecker, AllowsAGeneratedCodeNo404AtAll) {
  history.links[0].is_alias = false;
  EXPECT_THAT(violations(), ElementsAre(StartsWith("false 404")));
}

TEST_F(SoakChecker, FindsLostAndDoubledWrites) {
  history.stored.begin()->second.disabled = false;
  EXPECT_THAT(violations(), ElementsAre(StartsWith("lost disable")));
  history.stored = {{kTarget, {"promo", true}}, {kTarget, {"again", true}}};
  EXPECT_THAT(violations(), ElementsAre(StartsWith("doubled create")));
  history.stored.clear();
  EXPECT_THAT(violations(), ElementsAre(StartsWith("lost create")));
}

TEST_F(SoakChecker, FindsAnEditThatWentBackOrWasLost) {
  SoakLink& link = history.links[0];
  link.edits = {{{5, 5.1}, 2}};
  history.readings.insert(history.readings.begin() + 1, {0, 6.9, 7, 6.5, 0});
  history.stored.begin()->second.target = history.visits[3].location = edited_target(link, 2);
  visit(6, 302);
  EXPECT_THAT(violations(), IsEmpty());
  visit(4.5, 302).location = edited_target(link, 2);
  visit(8, 302);
  history.stored.begin()->second.target = kTarget;
  EXPECT_THAT(violations(), ElementsAre(StartsWith("wrong target"), StartsWith("reverted edit"),
                                        StartsWith("lost edit")));
}

TEST_F(SoakChecker, AccountsForEveryClick) {
  history.clicks = {.counted = 3};
  EXPECT_THAT(violations(), ElementsAre(StartsWith("invented clicks")));
  history.clicks = {.counted = 1, .reported_lost = 1};
  EXPECT_THAT(violations(), IsEmpty());
  history.clicks = {.counted = 1};
  EXPECT_THAT(violations(), ElementsAre(StartsWith("silently lost clicks")));
}

TEST_F(SoakChecker, ExcusesOnlyTheClicksOfAKilledWorkersLastSecond) {
  history.clicks = {.counted = 1};
  history.visits[2].worker = 77;  // at 4 s
  history.kills = {{0, 4.9, 5, 77}};
  EXPECT_THAT(violations(), IsEmpty());
  for (const EdgeEvent& other : {EdgeEvent{0, 5.1, 5.2, 77}, EdgeEvent{0, 4.9, 5, 78}}) {
    history.kills = {other};
    EXPECT_THAT(violations(), ElementsAre(StartsWith("silently lost clicks")));
  }
}

TEST_F(SoakChecker, AllowsTheFilterNo404AfterACreateAndAGuessNoRedirect) {
  history.visits[0].source = history.visits[1].source = "filter";
  history.guesses = {{.status = 404}, {.status = 503}, {.status = 302}};
  EXPECT_THAT(violations(), ElementsAre(StartsWith("false 404"), StartsWith("unexpected answer")));
}

TEST_F(SoakChecker, FindsALeak) {
  history.memory["service"] = {5000, 6000, 7000, 8000, 9000, 10000, 11000, 12000};
  EXPECT_THAT(violations(), ElementsAre(StartsWith("memory growth: service")));
}

TEST_F(SoakChecker, AllowsOneFailureInTenThousandVisitsToCachedLinks) {
  visit(6, 503);
  for (int i = 0; i < 9998; ++i) {
    visit(5, 302);
  }
  EXPECT_THAT(violations(), ElementsAre(StartsWith("unavailable: 1 of 9999")));
  visit(5, 302);
  EXPECT_THAT(violations(), IsEmpty());
}

TEST_F(SoakChecker, ExcusesOnlyAKilledWorkersConnectionsAndShards) {
  visit(6, 0);
  EXPECT_THAT(violations(), ElementsAre(StartsWith("unexpected answer")));
  history.kills = {{0, 6, 6.1}};
  EXPECT_THAT(violations(), IsEmpty());
  visit(7, 503);
  EXPECT_THAT(violations(), ElementsAre(StartsWith("unavailable")));
  history.readings[1].shard_resets = 1;
  EXPECT_THAT(violations(), IsEmpty());
}

}  // namespace
}  // namespace edgelink::test
