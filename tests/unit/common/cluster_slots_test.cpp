#include "common/redis_protocol.hpp"

#include <gtest/gtest.h>

namespace edgelink {
namespace {

RedisReply node_reply(const std::string& host, std::int64_t port) {
  return {.elements = {{.text = host}, {.integer = port}, {.text = "node-id"}}};
}

RedisReply range_reply(std::int64_t first, std::int64_t last, std::vector<RedisReply> nodes) {
  nodes.insert(nodes.begin(), {RedisReply{.integer = first}, RedisReply{.integer = last}});
  return {.elements = std::move(nodes)};
}

TEST(RedisCluster, SlotsAndRedirectsAreAsSpecified) {
  EXPECT_EQ(cluster_slot("123456789"), 0x31C3);
  EXPECT_EQ(cluster_slot("a{123456789}b{c}"), 0x31C3);
  EXPECT_NE(cluster_slot("{}a"), cluster_slot("{}b"));
  EXPECT_EQ(parse_redis_redirect("MOVED 12 ::1:7000").value().endpoint,
            (RedisEndpoint{"::1", 7000}));
  EXPECT_TRUE(parse_redis_redirect("ASK 12 :7000").value().ask);
  EXPECT_FALSE(parse_redis_redirect("MOVED 16384 a:1"));
}

TEST(RedisCluster, TheSlotMapNamesPrimariesAndReplicas) {
  const std::vector<SlotRange> ranges = parse_cluster_slots(
      {.elements = {range_reply(0, 99, {node_reply("", 7000)}),
                    range_reply(100, 16383, {node_reply("a", 7001), {}, node_reply("b", 7002)})}},
      "asked");
  ASSERT_EQ(ranges.size(), 2U);
  EXPECT_EQ(ranges[0].primary, (RedisEndpoint{"asked", 7000}));
  EXPECT_EQ(ranges[1].first, 100);
  EXPECT_EQ(ranges[1].last, 16383);
  EXPECT_EQ(ranges[1].replicas, (std::vector<RedisEndpoint>{{"b", 7002}}));
}

TEST(RedisCluster, OneMalformedRangeVoidsTheSlotMap) {
  const RedisReply node = node_reply("a", 7000);
  for (const RedisReply& bad :
       {range_reply(-1, 5, {node}), range_reply(6, 5, {node}), range_reply(0, 16384, {node}),
        range_reply(0, 5, {}), range_reply(0, 5, {node_reply("a", 65536)})}) {
    EXPECT_TRUE(parse_cluster_slots({.elements = {range_reply(9, 9, {node}), bad}}, "a").empty());
  }
}

}  // namespace
}  // namespace edgelink
