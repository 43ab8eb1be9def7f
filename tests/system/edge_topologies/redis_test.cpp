#include "tests/harness/edge_stack.hpp"
#include "tests/harness/redis_groups.hpp"
#include "tests/harness/relay.hpp"

namespace edgelink::test {
namespace {

class RedisTopology : public EdgeTest {
 protected:
  // Nothing stays fresh in the zone, so every request shows which backend answers.
  RedisTopology() { edge_options.location = "edgelink_cache_ttl 0;"; }

  // True once the edge has written the link to Redis and read it back.
  bool comes_from_redis(const std::string& code) {
    return eventually([&] {
      const Response answer = edge().get("/" + code);
      EXPECT_THAT(answer, Redirects(code));
      return answer.source() == "redis";
    });
  }

  void switch_to(const std::string& url) {
    edge().options().redis = url;
    ASSERT_TRUE(edge().reload());
  }
};

TEST_F(RedisTopology, OneServerIsReachedInEveryWay) {
  add_link("a");
  const TempDir secrets;
  const Redis with_password({.password = "hunter2"});
  const Redis with_user({.password = "hunter2", .user = "edge"});
  const Redis on_ipv6({.ipv6 = true});
  const Redis with_tls({.tls = localhost_certificate()});
  const std::string by_name = "redis://localhost:" + std::to_string(with_password.port());
  for (const std::string& url :
       {with_password.url(), with_user.url(), with_user.unix_url(), on_ipv6.url(), with_tls.url(),
        by_name + "/3?password_file=" + secrets.write("p", "hunter2\n")}) {
    switch_to(url);
    EXPECT_TRUE(comes_from_redis("a")) << url;
  }
  EXPECT_TRUE(contains(with_password.info("db3"), "expires="));
}

TEST_F(RedisTopology, ClusterNodesNamedByAddressMayShareACertificate) {
  add_link("a");
  RedisCluster cluster({.tls = test_ca().issue("DNS:cache.test")}, 2);
  edge_options.redis = cluster.url() + "&tls_name=cache.test";
  EXPECT_TRUE(comes_from_redis("a"));
}

TEST_F(RedisTopology, AWrongPasswordOrCertificateIsLoggedAndPassedOver) {
  add_link("a");
  CertificateAuthority stranger;
  const Redis with_password({.password = "right"});
  const Redis untrusted({.tls = stranger.issue()});
  const Redis misnamed({.tls = test_ca().issue("DNS:other.test")});
  const auto over_tls = [](const std::string& host, const Redis& server) {
    return "rediss://" + host + ':' + std::to_string(server.port()) +
           "?ca_file=" + test_ca().ca_file();
  };
  const std::pair<std::string, std::string> cases[] = {
      {"redis://:hunter2@127.0.0.1:" + std::to_string(with_password.port()), "WRONGPASS"},
      {redis_url_for(with_password.port()), "NOAUTH"},
      {over_tls("127.0.0.1", untrusted), "certificate refused"},
      {over_tls("127.0.0.1", misnamed), "IP address mismatch"},
      {over_tls("localhost", misnamed), "hostname mismatch"},
      {over_tls("127.0.0.1", misnamed) + "&tls_name=third.test", "hostname mismatch"},
      {"unix:///no/such/socket", "No such file"},
      {redis_url_for(free_port()), "Connection refused"},
  };
  for (const auto& [url, message] : cases) {
    switch_to(url);
    EXPECT_TRUE(comes_to_log(edge(), message)) << url << edge().error_log();
    EXPECT_THAT(edge().get("/a"), RedirectsFrom("primary", "a"));
  }
  EXPECT_FALSE(contains(edge().error_log(), "hunter2"));
}

TEST_F(RedisTopology, AReplicaTakesTheReadsAndThePrimaryTheWrites) {
  add_links("c", 2);
  Redis replica;
  replica.replicate(redis());
  edge_options.http = "edgelink_redis_replica " + replica.url() + ";";
  ASSERT_TRUE(comes_from_redis("c0"));
  EXPECT_NE(replica.info("keyspace_hits"), "0");

  const Edge replica_only(connected(EdgeOptions{.redis = replica.url()}));
  EXPECT_THAT(replica_only.get("/c0"), Redirects("c0"));
  EXPECT_THAT(replica_only.get("/c1"), RedirectsFrom("primary", "c1"));

  replica.kill();
  EXPECT_TRUE(comes_from_redis("c0"));
}

TEST_F(RedisTopology, AProxyThatLeadsToAReplicaIsTriedAgain) {
  add_link("a");
  Redis replica;
  replica.replicate(redis());
  Relay proxy(replica.port());
  edge_options.redis = redis_url_for(proxy.port());
  ASSERT_TRUE(comes_to_log(edge(), "READONLY"));
  proxy.point_to(redis().port());
  EXPECT_TRUE(comes_from_redis("a"));
}

TEST_F(RedisTopology, AReplicaThatIsAllThereIsKeepsItsConnectionForLonger) {
  Redis replica;
  replica.replicate(redis());
  edge_options.redis = replica.url();
  ASSERT_TRUE(comes_to_log(edge(), "READONLY"));
  EXPECT_TRUE(eventually([&] {
    const std::string clients = replica.command({"CLIENT", "LIST", "TYPE", "normal"}).text;
    return testing::Value(clients, testing::ContainsRegex(" age=([3-9]|[0-9][0-9]) "));
  }));
}

TEST_F(RedisTopology, SentinelLeadsToTheNewPrimary) {
  add_links("c", 3);
  RedisSentinel group({.password = "hunter2"}, 2);
  edge_options.redis = group.url();
  ASSERT_TRUE(comes_from_redis("c0"));

  group.primary().kill();
  EXPECT_THAT(edge().get("/c1"), Redirects("c1"));
  group.fail_over();
  group.sentinel(1).kill();
  EXPECT_TRUE(comes_from_redis("c2"));
  EXPECT_EQ(group.primary().command({"EXISTS", redis_key_of("c2")}).integer, 1);
}

TEST_F(RedisTopology, AClusterIsFollowedThroughAReshardAndAFailover) {
  const std::vector<std::string> codes = add_links("c", 30);
  RedisCluster cluster({.password = "hunter2"});
  edge_options.redis = redis_url(cluster.node(0).options(), "+cluster", {cluster.node(0).port()});
  for (const std::string& code : codes) {
    ASSERT_TRUE(comes_from_redis(code));
  }
  for (std::size_t node = 0; node < cluster.size(); ++node) {
    EXPECT_GT(cluster.node(node).calls("set"), 0);
  }

  const std::string key = redis_key_of("c0");
  Redis& old_owner = cluster.owner_of(key);
  Redis& new_owner = cluster.other_than(old_owner);
  cluster.begin_migration(key, new_owner);
  EXPECT_THAT(edge().get("/c0"), RedirectsFrom("redis", "c0"));
  EXPECT_GT(new_owner.calls("asking"), 0);
  cluster.finish_migration(key, new_owner);
  EXPECT_THAT(edge().get("/c0"), RedirectsFrom("redis", "c0"));

  Redis& replica = cluster.add_replica(new_owner);
  new_owner.kill();
  expect_all_redirect(edge(), codes);
  cluster.fail_over(replica);
  for (const std::string& code : codes) {
    ASSERT_TRUE(comes_from_redis(code));
  }
}

}  // namespace
}  // namespace edgelink::test
