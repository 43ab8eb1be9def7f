#include "tests/harness/edge_stack.hpp"
#include "tests/harness/relay.hpp"

namespace edgelink::test {
namespace {

using Distance = EdgeTest;

// The timeouts are the defaults, so a busy machine may spoil a try. Without an allowance for the
// distance, none succeeds.
TEST_F(Distance, DefaultsWorkAt300MillisecondsWithRedisAnswering) {
  const std::vector<std::string> codes = add_links("far", 100);
  expect_all_redirect(edge(), codes);
  Relay to_postgres(postgres().port());
  Relay to_redis(redis().port());
  to_postgres.delay_replies(std::chrono::milliseconds(300));
  to_redis.delay_replies(std::chrono::milliseconds(300));
  const Edge far({.postgres = conninfo_for(to_postgres.port()),
                  .redis = redis_url_for(to_redis.port()),
                  .default_timeouts = true});
  wait_until("the zone is ready", [&] { return far.metric("edgelink_zone_ready") == 1; });
  std::size_t tries = 0;
  EXPECT_TRUE(eventually([&] {
    const std::size_t logged = far.error_log().size();
    const std::string& code = codes.at(tries++);
    return far.get("/" + code).source() == "redis" && far.get("/no" + code).status == 404 &&
           far.error_log().size() == logged;
  }));
}

TEST_F(Distance, AnEdgeThatStartsCutOffUsesItsRedisReplica) {
  add_link("near");
  service();
  ASSERT_THAT(edge().get("/near"), Redirects("near"));
  wait_until("Redis has the domains",
             [&] { return redis().command({"EXISTS", std::string(kDomainListKey)}).integer == 1; });
  // The same server stands in for a replica, and the ways to the centre are cut.
  Relay to_redis(redis().port());
  to_redis.cut();
  postgres().stop();
  const Edge far({.postgres = postgres().conninfo(),
                  .redis = redis_url_for(to_redis.port()),
                  .http = "edgelink_redis_replica " + redis().url() + ";"});
  EXPECT_TRUE(comes_to_answer(far, "near", 302));
}

TEST_F(Distance, EdgesFollowTheNameInABlueGreenSwitch) {
  if (tests_run_on_citus()) GTEST_SKIP() << "a coordinator's replica holds no links of its own";
  add_link("phish");
  const auto green = postgres().make_replica();
  Relay name(postgres().port());
  const Edge follower({.postgres = conninfo_for(name.port())});
  ASSERT_THAT(follower.get("/phish"), Redirects("phish"));
  postgres().sql("ALTER SYSTEM SET default_transaction_read_only = on");
  postgres().sql("SELECT pg_reload_conf()");
  ASSERT_TRUE(comes_to_log(follower, "it has become read-only"));
  green->promote();
  name.point_to(green->port());
  green->sql("UPDATE links SET disabled_at = now()");
  green->sql(R"(SELECT log_link_changes('{disable}', '{""}', '{phish}'))");
  green->insert_link("fresh", target_of("fresh"));
  EXPECT_TRUE(comes_to_answer(follower, "phish", 410));
  EXPECT_TRUE(comes_to_answer(follower, "fresh", 302));
}

}  // namespace
}  // namespace edgelink::test
