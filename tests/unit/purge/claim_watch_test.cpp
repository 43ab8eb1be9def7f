#include <gtest/gtest.h>

#include "create-service/takedown/redis_claimant.hpp"

namespace edgelink {
namespace {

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
