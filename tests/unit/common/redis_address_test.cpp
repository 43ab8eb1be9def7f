#include "common/redis_address.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <stdexcept>

namespace edgelink {
namespace {

using testing::ElementsAre;

TEST(RedisAddress, IsReadInEveryForm) {
  const RedisAddress single = parse_redis_address("rediss://me:p%40ss@[::1]:6380/2?ca_file=/ca");
  EXPECT_THAT(single.endpoints, ElementsAre(RedisEndpoint{"::1", 6380}));
  EXPECT_THAT(single.credentials.auth_command(), ElementsAre("AUTH", "me", "p@ss"));
  EXPECT_TRUE(single.tls);
  EXPECT_EQ(single.database, 2);
  EXPECT_EQ(single.ca_file, "/ca");

  const RedisAddress sentinel = parse_redis_address("redis+sentinel://:pw@a,b:1/main/3");
  EXPECT_THAT(sentinel.endpoints, ElementsAre(RedisEndpoint{"a", 26379}, RedisEndpoint{"b", 1}));
  EXPECT_THAT(sentinel.credentials.auth_command(), ElementsAre("AUTH", "pw"));
  EXPECT_EQ(sentinel.primary_name, "main");
  EXPECT_EQ(sentinel.database, 3);

  EXPECT_EQ(parse_redis_address("redis+cluster://a,b").topology, RedisAddress::Topology::kCluster);
  EXPECT_EQ(parse_redis_address("unix:///run/r.sock?db=1").endpoints[0].text(), "/run/r.sock");
}

TEST(RedisAddress, IsRefusedWithItsReason) {
  const std::pair<const char*, const char*> cases[] = {
      {"127.0.0.1:6379", "must start with"},
      {"redis://", "host is missing"},
      {"redis://a:0", "port must be"},
      {"redis://a,b", "several hosts"},
      {"redis://[::1", "lacks its ']'"},
      {"redis://a/x", "must be a number"},
      {"redis://a?tls=1", "is not one of"},
      {"redis://a?ca_file=/ca", "need rediss://"},
      {"redis+sentinel://a", "primary's name"},
      {"redis+cluster://a/1", "only database 0"},
      {"unix://relative", "must be absolute"},
      {"redis://hunter2@a", "password"},
      {"redis://a?tls_name=b", "need rediss://"},
      {"rediss://a?tls_name=", "a host name"},
      {"rediss://a?tls_name=.example", "a host name"},
      {"rediss://a?tls_name=192.0.2.1", "a host name"}};
  for (const auto& refused : cases) {
    EXPECT_THAT([&] { parse_redis_address(refused.first); },
                testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(refused.second)));
  }
}

}  // namespace
}  // namespace edgelink
