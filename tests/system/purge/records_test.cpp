#include <optional>

#include "common/link_record.hpp"
#include "common/redis_keys.hpp"
#include "tests/harness/redis_groups.hpp"
#include "tests/system/purge/purge_fixture.hpp"

namespace edgelink::test {
namespace {

using RedisRecords = PurgeTest;

std::optional<std::string> target_in(const Redis& redis, const std::string& code) {
  const std::string value = redis.command({"GET", redis_link_key({"", code})}).text;
  const auto record = decode_record({"", code}, value);
  return record ? std::optional<std::string>(record->link.target) : std::nullopt;
}

TEST_F(RedisRecords, FollowEveryChangeAndAlwaysHaveALifetime) {
  const std::string code = api().create(kPurgedTarget, {{"status", 308},
                                                        {"cdn_ttl", 0},
                                                        {"forward_query", true},
                                                        {"expires_at", "2100-01-01T00:00:00Z"}});
  const std::string key = redis_link_key({"", code});
  ASSERT_TRUE(eventually([&] { return target_in(redis(), code) == kPurgedTarget; }));
  const std::string value = redis().command({"GET", key}).text;
  const VersionedRecord record = decode_record({"", code}, value).value();
  EXPECT_EQ(record.link, (LinkRecord{kPurgedTarget, 4'102'444'800'000, 0, 308, true}));
  EXPECT_EQ(record.timeline, postgres().number("SELECT timeline FROM link_log_head"));
  EXPECT_GE(record.read_seq,
            postgres().number("SELECT seq FROM link_changes WHERE code = $1", {code}));

  api().del("/api/links/" + code);
  EXPECT_TRUE(eventually([&] { return target_in(redis(), code) == ""; }));
  EXPECT_THAT(redis().command({"TTL", key}).integer,
              ::testing::AllOf(::testing::Gt(21 * 3600), ::testing::Le(24 * 3600)));
  api().post("/api/links/" + code + "/restore");
  EXPECT_TRUE(eventually([&] { return target_in(redis(), code) == kPurgedTarget; }));
}

TEST_F(RedisRecords, CatchUpAfterRedisWasFullAndTheServiceWasKilled) {
  redis().command({"CONFIG", "SET", "maxmemory", "1"});
  service();
  log_many("create", "link", 2500);
  wait_until("the refusal", [&] { return contains(service().log(), "OOM"); });
  service().kill();
  redis().command({"CONFIG", "SET", "maxmemory", "0"});
  service().start();
  EXPECT_TRUE(eventually(
      [&] { return redis().command({"KEYS", "edgelink:link:*"}).elements.size() == 2500; }));
}

TEST_F(RedisRecords, CarryOnPastAPrunedLog) {
  log_many("create", "before", 1);
  wait_for_metric("edgelink_redis_records_written_total", 1);
  service().stop();
  log_many("create", "pruned", 1);
  prune_whole_log();
  log_many("create", "after", 1);
  service().start();
  wait_for_metric(R"(edgelink_log_gaps_total{consumer="redis"})", 1);
  EXPECT_TRUE(target_in(redis(), "after1"));
}

TEST_F(RedisRecords, ReachTheNewPrimaryAfterASentinelFailover) {
  RedisSentinel group({.password = "secret", .tls = localhost_certificate()});
  service_options.redis = group.url();
  const std::string code = api().create(kPurgedTarget);
  ASSERT_TRUE(eventually([&] { return target_in(group.primary(), code) == kPurgedTarget; }));
  group.primary().kill();
  EXPECT_EQ(api().del("/api/links/" + code).status, 204);
  group.fail_over();
  EXPECT_TRUE(eventually([&] { return target_in(group.primary(), code) == ""; }));
}

}  // namespace
}  // namespace edgelink::test
