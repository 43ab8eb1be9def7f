#include "common/redis_keys.hpp"
#include "tests/system/purge/mock_cdn.hpp"
#include "tests/system/purge/purge_fixture.hpp"

namespace edgelink::test {
namespace {

// The delay is far longer than a test, so that only the edges' reports can start a purge.
class FirstPurge : public PurgeTest {
 protected:
  void SetUp() override { use_delay("1h"); }

  void use_delay(const std::string& delay) {
    service_options.settings = "forget_edges_after = '36000d'\n[purge]\ndelay = '" + delay +
                               "'\nrepeat_delay = '1h'\n" + cdn.settings();
  }

  // Returns its seq, once its purge is queued.
  std::int64_t disable(const std::string& prefix) {
    log_many("disable", prefix, 1);
    const std::string queued =
        "SELECT coalesce(max(seq), 0) FROM purge_queue WHERE code = '" + prefix + "1'";
    wait_until("the purge to be queued", [&] { return postgres().number(queued) > 0; });
    return postgres().number(queued);
  }

  void start_service() {
    service();
    wait_until_purged(1);
  }

  void report(const std::string& edge, std::int64_t seq, Json beat = Json::object()) {
    beat.emplace("database_id", postgres().number("SELECT database_id FROM link_log_head"));
    beat.emplace("ready", true);
    beat.update({{"version", 1}, {"log_seq", seq}, {"log_lag_ms", 0}, {"time_ms", 1000}});
    beat["counters"] = Json::object();
    redis().command({"HSET", std::string(kHeartbeatsKey), edge, beat.dump()});
  }

  bool is_still_awaited(const std::string& code) {
    const long long readings = redis().calls("hgetall");
    wait_until("more readings", [&] { return redis().calls("hgetall") >= readings + 4; });
    return postgres().number(
               "SELECT count(*) FROM purge_queue WHERE step = 1 AND due_at > now()"
               " AND code = '" +
               code + "'") == 1;
  }

  MockCdn cdn{"webhook"};
};

TEST_F(FirstPurge, FollowsARealEdgeAndLeavesTheSecondItsTime) {
  const std::string code = api().create(kPurgedTarget);
  wait_until_cached(edge(), code);
  wait_until("its heartbeat", [&] { return takedown(code)["edges"].size() == 1; });
  ASSERT_EQ(api().del("/api/links/" + code).status, 204);
  ASSERT_TRUE(eventually([&] { return takedown(code)["cdns"][0]["state"] == "purged"; }));
  EXPECT_EQ(edge().get("/" + code).status, 410);
  EXPECT_EQ(cdn.purges_of(code), 1U);
  EXPECT_EQ(postgres().number("SELECT count(*) FROM purge_queue"
                              " WHERE step = 2 AND due_at > now() + interval '50 minutes'"),
            1);
}

TEST_F(FirstPurge, WaitsForEveryEdgeThatMayServeTheOldAnswer) {
  start_service();
  const std::int64_t first = disable("first");
  EXPECT_TRUE(is_still_awaited("first1")) << "no edge is known";
  report("slow", first - 1);
  report("quick", first);
  report("of-another-database", 0, {{"database_id", -1}});
  EXPECT_TRUE(is_still_awaited("first1"));

  const std::int64_t second = disable("second");
  report("quick", second);
  report("slow", first);
  ASSERT_TRUE(eventually([&] { return cdn.purges_of("first1") == 1; }));
  EXPECT_TRUE(is_still_awaited("second1"));

  report("slow", second, {{"ready", false}});
  EXPECT_TRUE(is_still_awaited("second1")) << "it is starting";
  report("slow", second, {{"timeline", 1}});
  EXPECT_TRUE(is_still_awaited("second1")) << "its seq is of another history";
  redis().command({"HSET", std::string(kHeartbeatsKey), "slow", "{\"version\": 2}"});
  EXPECT_TRUE(is_still_awaited("second1")) << "it cannot be read";
  report("slow", second);
  EXPECT_TRUE(eventually([&] { return cdn.purges_of("second1") == 1; }));
}

TEST_F(FirstPurge, WaitsForAnEdgeWhoseHeartbeatRedisHasLost) {
  postgres().sql("INSERT INTO heard_edges VALUES ('lost', 0, now())");
  start_service();
  const std::int64_t seq = disable("bad");
  report("quick", seq);
  EXPECT_TRUE(is_still_awaited("bad1"));
  report("lost", seq);
  EXPECT_TRUE(eventually([&] { return cdn.purges_of("bad1") == 1; }));
}

TEST_F(FirstPurge, GoesAfterTheDelayIfAnEdgeIsSilentOrRedisHangs) {
  use_delay("100ms");
  report("silent", 0);
  start_service();
  disable("unreported");
  EXPECT_TRUE(eventually([&] { return cdn.purges_of("unreported1") == 1; }));
  redis().freeze();
  disable("unreadable");
  EXPECT_TRUE(eventually([&] { return cdn.purges_of("unreadable1") == 1; }));
  redis().thaw();
}

TEST_F(FirstPurge, RevocationsSendANoticeAndCreatesNone) {
  api().create(kPurgedTarget);  // The first write stores the list of domains.
  SqlSession listener(postgres().conninfo());
  listener.sql("LISTEN edgelink_revocations");
  api().create(kPurgedTarget);
  api().create(kPurgedTarget, {{"alias", "promo"}});
  ASSERT_EQ(cli({"import", "-"}, "code,url\nmenu,https://example.com/\n").status, 0);
  EXPECT_EQ(listener.take_notifications(), 0);
  api().patch("/api/links/promo", {{"url", "https://example.com/new"}});
  api().del("/api/links/promo");
  EXPECT_EQ(listener.take_notifications(), 2);
}

TEST_F(FirstPurge, ListensForRevocationsAgainAfterLosingItsConnection) {
  start_service();
  const std::string listener =
      " FROM pg_stat_activity WHERE query = 'LISTEN edgelink_revocations' AND state = 'idle'";
  const auto listening = [&] {
    return postgres().number("SELECT coalesce(max(pid), 0)" + listener);
  };
  ASSERT_TRUE(eventually([&] { return listening() != 0; }));
  const std::int64_t first = listening();
  postgres().sql("SELECT pg_terminate_backend(pid)" + listener);
  EXPECT_TRUE(eventually([&] {
    const std::int64_t now = listening();
    return now != 0 && now != first;
  }));
}

}  // namespace
}  // namespace edgelink::test
