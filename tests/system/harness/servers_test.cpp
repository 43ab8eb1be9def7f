// The harness's servers do what other tests rely on.

#include "tests/harness/redis_groups.hpp"
#include "tests/harness/stack.hpp"

namespace edgelink::test {
namespace {

TEST(HarnessPostgres, ReplicaLagsAndIsPromoted) {
  Postgres primary({.migrated = false, .tls = localhost_certificate()});
  primary.sql("CREATE TABLE t (n int); INSERT INTO t VALUES (1)");
  const auto replica = primary.make_replica();
  replica->pause_replay();
  primary.sql("INSERT INTO t VALUES ($1)", {"2"});
  EXPECT_EQ(replica->number("SELECT sum(n) FROM t"), 1);
  replica->resume_replay();
  replica->catch_up_with(primary);

  primary.kill();
  replica->promote();
  EXPECT_EQ(SqlSession(replica->tls_conninfo()).value("SELECT sum(n) FROM t"), "3");
  primary.start();
  const PgBouncer pooler(primary);
  EXPECT_EQ(SqlSession(pooler.conninfo()).value("SELECT 1"), "1");
}

TEST(HarnessRedis, RestartsFromItsSnapshot) {
  Redis redis(
      {.password = "s3 cret", .user = "edge", .tls = localhost_certificate(), .ipv6 = true});
  redis.command({"SET", "kept", "1"});
  redis.save_snapshot();
  redis.command({"SET", "lost", "1"});
  redis.restart();
  EXPECT_EQ(redis.command({"GET", "kept"}).text, "1");
  EXPECT_TRUE(redis.command({"GET", "lost"}).is_nil);
  EXPECT_EQ(redis.calls("get"), 2);
}

TEST(HarnessRedis, SentinelFailsOver) {
  RedisSentinel group({.password = "secret"});
  Redis& replica = group.replica();
  group.primary().kill();
  group.fail_over();
  EXPECT_EQ(&group.primary(), &replica);
  EXPECT_EQ(replica.info("role"), "master");
}

TEST(HarnessRedis, ClusterMigratesAndFailsOver) {
  RedisCluster cluster;
  cluster.command({"SET", "key", "value"});
  Redis& from = cluster.owner_of("key");
  Redis& to = cluster.other_than(from);
  cluster.begin_migration("key", to);
  EXPECT_THAT(from.command({"GET", "key"}).text, ::testing::StartsWith("ASK"));
  cluster.finish_migration("key", to);
  EXPECT_THAT(from.command({"GET", "key"}).text, ::testing::StartsWith("MOVED"));

  Redis& replica = cluster.add_replica(to);
  to.kill();
  cluster.fail_over(replica);
  EXPECT_EQ(cluster.command({"GET", "key"}).text, "value");
}

}  // namespace
}  // namespace edgelink::test
