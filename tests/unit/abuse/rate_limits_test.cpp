#include <gtest/gtest.h>

#include "create-service/abuse/rate_limits.hpp"
#include "tests/unit/settings.hpp"
#include "tools/wiring/service.hpp"

namespace edgelink::test {
namespace {

using std::chrono::seconds;

const WindowCounters::Clock::time_point kStart{seconds(1000)};

bool take(WindowCounters& counters, std::vector<Quota> quotas, std::int64_t count) {
  return counters.take(quotas, count, kStart);
}

TEST(WindowCounters, AWindowOpensWithItsFirstUse) {
  WindowCounters counters(nullptr);
  std::vector<Quota> quota{{"key", "k", {3, seconds(60)}}};
  EXPECT_TRUE(counters.take(quota, 2, kStart));
  EXPECT_FALSE(counters.take(quota, 2, kStart + seconds(1)));
  EXPECT_TRUE(counters.take(quota, 1, kStart + seconds(2)));
  EXPECT_FALSE(counters.take(quota, 1, kStart + seconds(59)));
  EXPECT_EQ(quota[0].ends_in, seconds(1));
  EXPECT_TRUE(counters.take(quota, 3, kStart + seconds(60)));
}

TEST(WindowCounters, ARefusalByOneQuotaSpendsNoOther) {
  WindowCounters counters(nullptr);
  const Quota roomy{"key", "k", {5, seconds(60)}};
  EXPECT_FALSE(take(counters, {roomy, {"address", "a", {1, seconds(60)}}}, 2));
  EXPECT_TRUE(take(counters, {roomy}, 5));
}

TEST(WindowCounters, AFloodOfAddressesFreesNoHeavyUser) {
  WindowCounters counters(nullptr);
  const Rate rate{3, seconds(60)};
  take(counters, {{"address", "heavy", rate}}, 3);
  for (std::size_t i = 0; i <= WindowCounters::kMaxLocalWindows; ++i) {
    take(counters, {{"address", std::to_string(i), rate}}, 1);
  }
  EXPECT_FALSE(take(counters, {{"address", "heavy", rate}}, 1));
  EXPECT_TRUE(take(counters, {{"address", "0", rate}}, 3));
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
