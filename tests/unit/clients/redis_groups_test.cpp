// The service's Redis client against Sentinel and Cluster, which take seconds to form.

#include "tests/harness/redis_groups.hpp"

#include "tests/unit/clients/redis_clients.hpp"

namespace edgelink::test {
namespace {

RedisOptions with_user_and_tls() {
  return {.password = "secret", .user = "service", .tls = localhost_certificate()};
}

TEST(RedisClientWithSentinel, FollowsAFailoverPastADeadSentinel) {
  RedisSentinel group(with_user_and_tls(), 2);
  auto client = client_of(group.url());
  client.run({"SET", "key", "before"}, kPatience);
  EXPECT_EQ(group.primary().command({"GET", "key"}).text, "before");
  EXPECT_THAT(failure_of(replaced(group.url(), "/edgelink?", "/other?")),
              ::testing::HasSubstr("Sentinel knows no primary named other"));

  Redis& replica = group.replica();
  group.primary().kill();
  group.sentinel(0).kill();
  group.fail_over();
  run_once_available(client, {"SET", "key", "after"});
  EXPECT_EQ(replica.command({"GET", "key"}).text, "after");
}

void expect_keys_go_straight_to_their_nodes(RedisCluster& cluster, RedisClient& client) {
  std::vector<RedisCommand> writes;
  std::vector<RedisCommand> reads;
  for (int i = 0; i < 300; ++i) {
    writes.push_back({"SET", "key" + std::to_string(i), std::to_string(i)});
    reads.push_back({"EVAL", "return redis.call('GET', KEYS[1])", "1", writes.back()[1]});
  }
  client.pipeline(writes, kPatience);
  const std::vector<RedisReply> values = client.pipeline(reads, kPatience);
  for (std::size_t i = 0; i < reads.size(); ++i) {
    EXPECT_EQ(values[i].text, std::to_string(i));
  }
  for (std::size_t i = 0; i < cluster.size(); ++i) {
    EXPECT_EQ(cluster.node(i).info("errorstat_MOVED"), "");
  }
  std::int64_t keys = 0;
  for (const auto& [server, reply] : client.run_on_every_primary({"DBSIZE"}, kPatience)) {
    keys += reply.integer;
  }
  EXPECT_EQ(keys, 300);
}

TEST(RedisClientWithCluster, FollowsAReshardAndTheFailoverOfItsOnlySeed) {
  RedisCluster cluster(with_user_and_tls());
  Redis& source = cluster.owner_of("key1");
  Redis& seed = cluster.other_than(source);
  auto client = client_of(redis_url(with_user_and_tls(), "+cluster", {seed.port()}));
  expect_keys_go_straight_to_their_nodes(cluster, client);

  cluster.begin_migration("key1", seed);
  const auto asked =
      client.pipeline({{"GET", "key2"}, {"INCR", "key1"}, {"GET", "key3"}}, kPatience);
  EXPECT_EQ(asked[0].text, "2");
  EXPECT_EQ(asked[1].integer, 2);
  EXPECT_EQ(asked[2].text, "3");
  EXPECT_EQ(source.info("errorstat_ASK"), "count=1");

  cluster.finish_migration("key1", seed);
  EXPECT_EQ(client.run({"INCR", "key1"}, kPatience).integer, 3);
  EXPECT_TRUE(eventually([&] {
    const std::string moved = source.info("errorstat_MOVED");
    client.run({"GET", "key1"}, kPatience);
    return source.info("errorstat_MOVED") == moved;
  })) << "the slot map never caught up";

  Redis& replica = cluster.add_replica(seed);
  seed.kill();
  cluster.fail_over(replica);
  EXPECT_EQ(run_once_available(client, {"INCR", "key1"}).integer, 4);
}

}  // namespace
}  // namespace edgelink::test
