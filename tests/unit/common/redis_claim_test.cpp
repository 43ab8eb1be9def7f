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

}  // namespace
}  // namespace edgelink
