#include <gtest/gtest.h>

#include "create-service/abuse/rate_limits.hpp"
#include "tests/unit/settings.hpp"
#include "tools/wiring/service.hpp"

namespace edgelink::test {
namespace {

using std::chrono::seconds;

const WindowCounters::Clock::time_point kStart{seconds(1000)};

TEST(WindowCounters, AWindowOpensWithItsFirstUse) {
  WindowCounters counters(nullptr);
  const std::vector<Quota> quota{{"key", "k", {3, seconds(60)}}};
  EXPECT_TRUE(counters.take(quota, 2, kStart).granted);
  EXPECT_FALSE(counters.take(quota, 2, kStart + seconds(1)).granted);
  EXPECT_TRUE(counters.take(quota, 1, kStart + seconds(2)).granted);
  const Allowance late = counters.take(quota, 1, kStart + seconds(59));
  EXPECT_FALSE(late.granted);
  EXPECT_EQ(late.uses[0].ends_in, seconds(1));
  EXPECT_TRUE(counters.take(quota, 3, kStart + seconds(60)).granted);
}

TEST(WindowCounters, ARefusalByOneQuotaSpendsNoOther) {
  WindowCounters counters(nullptr);
  const Quota roomy{"key", "k", {5, seconds(60)}};
  EXPECT_FALSE(counters.take({roomy, {"address", "a", {1, seconds(60)}}}, 2, kStart).granted);
  EXPECT_TRUE(counters.take({roomy}, 5, kStart).granted);
}

TEST(WindowCounters, AFloodOfAddressesFreesNoHeavyUser) {
  WindowCounters counters(nullptr);
  const Rate rate{3, seconds(60)};
  counters.take({{"address", "heavy", rate}}, 3, kStart);
  for (std::size_t i = 0; i <= WindowCounters::kMaxLocalWindows; ++i) {
    counters.take({{"address", std::to_string(i), rate}}, 1, kStart);
  }
  EXPECT_FALSE(counters.known_room({{"address", "heavy", rate}}, 1, kStart).granted);
  EXPECT_TRUE(counters.known_room({{"address", "0", rate}}, 3, kStart).granted);
}

TEST(RateLimits, AnIpv6NetworkIsOneClient) {
  Service service(parse_settings("abuse.creates_per_address = '1/d'"));
  const auto create_from = [&](const char* address) {
    service.rate_limits().take_creates({}, address, 1);
  };
  create_from("2001:db8:0:1::1");
  EXPECT_THROW(create_from("2001:db8:0:1::2"), Problem);
  create_from("2001:db8:0:2::1");
  create_from("::ffff:192.0.2.1");
  create_from("::ffff:192.0.2.2");
  EXPECT_THROW(create_from("192.0.2.1"), Problem);
}

}  // namespace
}  // namespace edgelink::test
