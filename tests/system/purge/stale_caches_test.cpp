// Ways in which a disabled link could come back to an edge.

#include <future>

#include "common/redis_keys.hpp"
#include "tests/harness/relay.hpp"
#include "tests/system/purge/purge_fixture.hpp"

namespace edgelink::test {
namespace {

class StaleCaches : public PurgeTest {
 protected:
  bool redis_holds_the_target(const std::string& code) {
    return contains(redis().command({"GET", redis_link_key({"", code})}).text, kPurgedTarget);
  }

  void wait_until_an_edge_has_applied(std::int64_t seq) {
    wait_until("the heartbeat", [&] {
      const RedisValue beats = redis().command({"HVALS", std::string(kHeartbeatsKey)});
      return !beats.elements.empty() && Json::parse(beats.elements[0].text)["log_seq"] >= seq;
    });
  }

  static void expect_stays_dead(const Edge& edge, const std::string& code) {
    for (int i = 0; i < 10; ++i) {
      EXPECT_EQ(edge.get("/" + code).status, 410);
    }
  }
};

TEST_F(StaleCaches, AnEdgeCutOffFromRedisStillAppliesADisable) {
  Relay relay(redis().port());
  const Edge cut_off(connected(EdgeOptions{.redis = redis_url_for(relay.port())}));
  const std::string code = api().create(kPurgedTarget);
  wait_until_cached(edge(), code);
  wait_until_cached(cut_off, code);
  relay.cut();
  ASSERT_EQ(api().del("/api/links/" + code).status, 204);
  EXPECT_TRUE(eventually([&] {
    return edge().get("/" + code).status == 410 && cut_off.get("/" + code).status == 410;
  }));
  relay.resume();
  expect_stays_dead(cut_off, code);
}

// No service runs, so nothing but the edge can keep the old value out of Redis.
TEST_F(StaleCaches, APostgresReplyOvertakenByADisableIsKeptNowhere) {
  Relay relay(postgres().port());
  edge_options.postgres = conninfo_for(relay.port());
  const Edge& started = edge();
  wait_until_an_edge_has_applied(postgres().insert_link("promo", kPurgedTarget));
  relay.hold_replies(kPurgedTarget);
  auto visit = std::async(std::launch::async, [&] { return started.get("/promo"); });
  wait_until("the reply", [&] { return relay.held_reply_bytes() > 0; });
  wait_until_an_edge_has_applied(postgres().disable_link("promo"));
  relay.resume();
  EXPECT_EQ(visit.get().status, 410);
  expect_stays_dead(edge(), "promo");
  EXPECT_FALSE(redis_holds_the_target("promo"));
}

TEST_F(StaleCaches, ARedisReplyOvertakenByADisableIsNotUsed) {
  Relay relay(redis().port());
  edge_options.redis = redis_url_for(relay.port());
  const Edge& started = edge();
  const std::string code = api().create(kPurgedTarget);
  wait_until("the record", [&] { return redis_holds_the_target(code); });
  wait_until_an_edge_has_applied(postgres().number("SELECT seq FROM link_log_head"));
  relay.hold_replies(kPurgedTarget);
  auto visit = std::async(std::launch::async, [&] { return started.get("/" + code); });
  wait_until("the reply", [&] { return relay.held_reply_bytes() > 0; });
  const std::string applied = "edgelink_log_changes_applied_total";
  const double before = started.metric(applied);
  postgres().disable_link(code);
  wait_until("the poll", [&] { return started.metric(applied) > before; });
  relay.resume();
  EXPECT_EQ(visit.get().status, 410);
  expect_stays_dead(edge(), code);
}

TEST_F(StaleCaches, RedisRestoredFromAnOldSnapshotRevivesNothing) {
  const Edge& old_edge = edge();
  const std::vector<std::string> codes{api().create(kPurgedTarget), api().create(kPurgedTarget),
                                       api().create(kPurgedTarget)};
  wait_until("the records", [&] { return redis_holds_the_target(codes.back()); });
  redis().save_snapshot();
  for (const std::string& code : codes) {
    api().del("/api/links/" + code);
  }
  wait_until("the disables", [&] { return !redis_holds_the_target(codes.back()); });
  wait_until_an_edge_has_applied(postgres().number("SELECT seq FROM link_log_head"));
  redis().restart();
  for (const std::string& code : codes) {
    ASSERT_TRUE(redis_holds_the_target(code));
  }

  // Each edge must really be offered the old record, so it must be connected first.
  const auto expect_refuses_old_record = [&](const Edge& edge, const std::string& code) {
    wait_until("the edge to use Redis", [&] {
      const std::string fresh = api().create(kPurgedTarget);
      wait_until("its record", [&] { return redis_holds_the_target(fresh); });
      return edge.get("/" + fresh).source() == "redis";
    });
    expect_stays_dead(edge, code);
    EXPECT_TRUE(eventually([&] { return !redis_holds_the_target(code); })) << "it repairs Redis";
  };
  expect_refuses_old_record(old_edge, codes[0]);
  expect_refuses_old_record(Edge(connected(EdgeOptions{})), codes[1]);

  EXPECT_TRUE(eventually([&] { return takedown(codes[2])["redis"]["state"] == "done"; }));
  EXPECT_FALSE(redis_holds_the_target(codes[2]));
}

TEST_F(StaleCaches, AnEdgeCutOffForLongerThanTheLogIsKeptLooksEverythingUpAgain) {
  Relay relay(postgres().port());
  edge_options.postgres = conninfo_for(relay.port());
  postgres().insert_link("promo", kPurgedTarget);
  postgres().insert_link("kept", kPurgedTarget);
  wait_until_cached(edge(), "promo");
  wait_until_cached(edge(), "kept");
  wait_until("the refill", [&] { return redis_holds_the_target("promo"); });

  relay.cut();
  postgres().disable_link("promo");
  prune_whole_log();
  EXPECT_EQ(edge().get("/promo").status, 302);
  relay.resume();
  EXPECT_TRUE(eventually([&] { return edge().get("/promo").status == 410; }));
  expect_stays_dead(edge(), "promo");
  EXPECT_EQ(edge().get("/kept").location(), kPurgedTarget);
  EXPECT_TRUE(contains(edge().error_log(), "pruned"));
}

}  // namespace
}  // namespace edgelink::test
