#include "create-service/takedown/edge_tracker.hpp"

#include <gtest/gtest.h>

namespace edgelink {
namespace {

constexpr std::int64_t kStartMs = 1'800'000'000'000;

std::string beat_at(std::int64_t ms, int requests = 0, int hits = 0) {
  return R"({"version":1,"database_id":7,"log_seq":9,"log_lag_ms":0,"ready":true,"time_ms":)" +
         std::to_string(kStartMs + ms) + R"(,"counters":{"requests":)" + std::to_string(requests) +
         R"(,"hits":)" + std::to_string(hits) + "}}";
}

class EdgeTracking : public ::testing::Test {
 protected:
  EdgeStatus read_at(std::int64_t ms, const std::string& heartbeat) {
    return tracker_.update({{"edge", {heartbeat}}}, from_unix_ms(kStartMs + ms)).at(0);
  }

 private:
  EdgeTracker tracker_;
};

TEST(Heartbeats, AnEdgeThatSawLostChangesHasAppliedNothing) {
  const Lineage restored = Lineage::parse("7,2,1,100");
  EXPECT_EQ((Heartbeat{.log_seq = 100, .timeline = 1}.applied_of(restored)), 100);
  EXPECT_EQ((Heartbeat{.log_seq = 101, .timeline = 1}.applied_of(restored)), Lineage::kNothing);
  EXPECT_EQ((Heartbeat{.log_seq = 200, .timeline = 2}.applied_of(restored)), 200);
}

TEST_F(EdgeTracking, TellsASlowClockFromSilence) {
  EXPECT_TRUE(read_at(0, beat_at(-60'000)).silent);
  EXPECT_FALSE(read_at(500, beat_at(-60'000)).clock_skew);
  EXPECT_FALSE(read_at(1400, beat_at(-59'000)).silent);
  read_at(2010, beat_at(-58'000));
  EXPECT_EQ(read_at(3700, beat_at(-57'000)).clock_skew, Duration(-60'010));
}

TEST_F(EdgeTracking, AFastClockDoesNotHideSilence) {
  EXPECT_FALSE(read_at(0, beat_at(3'600'000)).silent);
  EXPECT_TRUE(read_at(10'001, beat_at(3'600'000)).silent);
}

TEST_F(EdgeTracking, AChangeAcrossAGapInReadingsProvesNothing) {
  read_at(0, beat_at(0));
  const EdgeStatus edge = read_at(100'000, beat_at(1000));
  EXPECT_TRUE(edge.silent);
  EXPECT_FALSE(edge.clock_skew);
}

TEST_F(EdgeTracking, SettingOurClockBackDoesNotHideSilence) {
  read_at(3'600'000, beat_at(3'600'000));
  EXPECT_FALSE(read_at(0, beat_at(3'600'000)).silent);
  EXPECT_TRUE(read_at(10'001, beat_at(3'600'000)).silent);
}

TEST_F(EdgeTracking, AnEdgeSignsOffOnlyIfNoWorkerBeatsAfterOneStopped) {
  const auto stopped_at = [](std::int64_t ms) {
    return beat_at(ms).insert(1, R"("stopped":true,)");
  };
  EXPECT_FALSE(read_at(0, stopped_at(-60'000)).signed_off);
  read_at(1000, beat_at(1000));
  EXPECT_FALSE(read_at(5000, beat_at(1000)).signed_off);
  read_at(6000, stopped_at(6000));
  EXPECT_FALSE(read_at(8999, stopped_at(6000)).signed_off);
  EXPECT_TRUE(read_at(9000, stopped_at(6000)).signed_off);
}

TEST_F(EdgeTracking, RatesAreRecentAndSurviveARestart) {
  EXPECT_EQ(read_at(0, beat_at(0, 1000, 100)).hit_rate, 0.1);
  read_at(1000, beat_at(1000, 1000, 100));
  const EdgeStatus busy = read_at(3000, beat_at(3000, 1200, 250));
  EXPECT_EQ(busy.hit_rate, 0.75);
  EXPECT_EQ(busy.requests_per_second, 100);
  EXPECT_EQ(read_at(4000, beat_at(4000, 10, 5)).hit_rate, 0.5);
}

TEST_F(EdgeTracking, ListsAnEdgeWhoseHeartbeatItCannotRead) {
  for (const std::string& text :
       {std::string(), std::string("[]"), std::string(R"({"version":2})"), beat_at(-2 * kStartMs),
        beat_at(9'000'000'000'000'000'000), beat_at(0) + "x"}) {
    EXPECT_FALSE(read_at(0, text).heartbeat) << text;
  }
}

}  // namespace
}  // namespace edgelink
