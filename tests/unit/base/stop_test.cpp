#include <gtest/gtest.h>

#include <thread>

#include "create-service/base/stop.hpp"

namespace edgelink {
namespace {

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
