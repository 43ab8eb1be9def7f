#include <gtest/gtest.h>

#include <list>
#include <string>

#include "create-service/base/fair_queue.hpp"
#include "create-service/base/fair_shares.hpp"
#include "create-service/base/problem.hpp"

namespace edgelink {
namespace {

// Takes one at a time until refused, and returns how many it got, then the refusal's status.
std::string take_all(FairShares& shares, const std::string& client, std::list<Share>& held) {
  for (int taken = 0;; ++taken) {
    try {
      held.emplace_back(shares, client).grow_to(1);
    } catch (const Problem& problem) {
      return std::to_string(taken) + " " + std::to_string(problem.status);
    }
  }
}

TEST(FairShares, LeaveRoomForEachNewcomer) {
  FairShares shares("things", 8);
  std::list<Share> held;
  EXPECT_EQ(take_all(shares, "a", held), "4 429");
  EXPECT_EQ(take_all(shares, "b", held), "2 429");
  EXPECT_EQ(take_all(shares, "c", held), "1 429");
  EXPECT_EQ(take_all(shares, "d", held), "1 429");
  EXPECT_EQ(take_all(shares, "e", held), "0 503");
  held.clear();
  EXPECT_EQ(take_all(shares, "e", held), "4 429");
}

TEST(FairQueue, ServesClientsInTurn) {
  FairQueue<char> queue;
  for (const char item : std::string("abcXY1")) {
    queue.push(item >= 'a' ? "lower" : item >= 'A' ? "upper" : "digit", item);
  }
  std::string order;
  while (const auto item = queue.pop([](char each) { return each != 'Y'; })) {
    order += *item;
  }
  EXPECT_EQ(order, "aX1bc");
  EXPECT_FALSE(queue.empty());
}

}  // namespace
}  // namespace edgelink
