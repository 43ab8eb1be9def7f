#include "create-service/clicks/tally.hpp"

#include <gtest/gtest.h>

namespace edgelink {
namespace {

TEST(Tally, MergesStoredTextAndRanks) {
  Tally tally;
  tally.add_text("t.co=2 b.example=3 (direct)=5000000000");
  tally.add_text("");
  tally.add("t.co", 1);
  EXPECT_EQ(tally.text(), "(direct)=5000000000 b.example=3 t.co=3");
}

TEST(Tally, KeepsTheSumWhenItCutsTheList) {
  Tally tally;
  tally.add_text("a=5 b=4 c=1 (others)=100");
  EXPECT_EQ(tally.top(1), (std::vector<LabelCount>{{"a", 5}, {"(others)", 105}}));
}

}  // namespace
}  // namespace edgelink
