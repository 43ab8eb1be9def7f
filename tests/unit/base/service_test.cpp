#include "create-service/base/service.hpp"

#include <gtest/gtest.h>

#include <thread>

#include "create-service/base/stop.hpp"

namespace edgelink {
namespace {

std::string lifetimes;

struct Inner {
  explicit Inner(Service& /*service*/) { lifetimes += "+inner"; }
  ~Inner() { lifetimes += "-inner"; }
};

struct Outer {
  explicit Outer(Service& service) {
    service.get<Inner>();
    lifetimes += "+outer";
  }
  ~Outer() { lifetimes += "-outer"; }
};

TEST(Service, BuildsEachObjectOnceAndDestroysUsersFirst) {
  {
    Service service(parse_settings(""));
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] { service.get<Outer>(); });
    }
  }
  EXPECT_EQ(lifetimes, "+inner+outer-outer-inner");
}

TEST(Pausing, EndsWhenAStopIsRequested) {
  bool finished = true;
  EXPECT_TRUE(pause_for(Duration(1), std::stop_source().get_token()));
  {
    const std::jthread thread(
        [&](const std::stop_token& stop) { finished = pause_for(std::chrono::hours(1), stop); });
  }
  EXPECT_FALSE(finished);
}

}  // namespace
}  // namespace edgelink
