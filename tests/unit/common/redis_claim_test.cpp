#include "common/redis_claim.hpp"

#include <gtest/gtest.h>

namespace edgelink {
namespace {

TEST(Lineage, SharesHistoryUpToTheEarlierDeparture) {
  const Lineage original = Lineage::parse("{7,20,10,55}");
  const Lineage restored = Lineage::parse("{7,30,10,40}");
  EXPECT_EQ(original.shared_through(restored), 40);
  EXPECT_EQ(original.shared_through(original), Lineage::kAll);
  EXPECT_EQ(original.shared_through(Lineage::parse("8,20,10,55")), Lineage::kNothing);
  EXPECT_TRUE(restored.includes(10, 40));
  EXPECT_FALSE(restored.includes(10, 41));
  EXPECT_FALSE(restored.includes(20, 0));
}

TEST(ClaimWatch, TellsARestoreFromACopy) {
  using enum ClaimWatch::Verdict;
  RedisClaim claim = RedisClaim::parse(RedisClaim{.lineage = {7, 10}, .addresses = {5}}.text());
  ClaimWatch watch;
  EXPECT_EQ(watch.judge(std::nullopt, 7, 0), kFree);
  EXPECT_EQ(watch.judge(claim, 7, 0), kTooEarly);
  ++claim.retries;  // The original's database is down, but its service is not.
  EXPECT_EQ(watch.judge(claim, 7, 60'000), kTooEarly);
  EXPECT_EQ(watch.judge(claim, 7, 64'000), kFree);
  EXPECT_EQ(watch.judge(claim, 8, 64'000), kStrangers);
  ++claim.renewals;
  EXPECT_EQ(watch.judge(claim, 7, 65'000), kInUse);
  EXPECT_EQ(watch.judge(claim, 7, 900'000), kInUse);
  EXPECT_EQ(watch.judge(std::nullopt, 7, 900'000), kInUse);
  watch.forget_use();
  EXPECT_EQ(watch.judge(claim, 7, 900'000), kFree);
}

}  // namespace
}  // namespace edgelink
