#include "tests/system/links/links_test.hpp"

namespace edgelink::test {
namespace {

constexpr const char* kLogATick = R"(SELECT log_link_changes('{tick}', '{""}', '{""}'))";

class BadDays : public LinksTest {
 protected:
  std::int64_t sessions_holding_the_log() {
    return postgres().number(
        "SELECT count(*) FROM pg_stat_activity, link_log_state AS state WHERE backend_xid = "
        "state.xmax");
  }

  // To PostgreSQL, a clock that jumps ahead and records that grow older look the same.
  void age_the_clock_watch(const std::string& by) {
    postgres().sql(
        "UPDATE clock_watch SET seen_at = seen_at - $1::interval, believed_at = believed_at - "
        "$1::interval",
        {by});
  }
};

TEST_F(BadDays, AClientThatStopsWithTheLogsLockLosesItEvenWithoutTheService) {
  SqlSession suspended(postgres().conninfo());
  suspended.value("BEGIN");
  suspended.value(kLogATick);
  EXPECT_EQ(cli({"create", kTarget}).status, 0);
  EXPECT_ANY_THROW(suspended.value("COMMIT"));
}

TEST_F(BadDays, TheServiceEndsAnyOtherHolderOfTheLogsLock) {
  api().create(kTarget, {{"alias", "a"}});
  SqlSession by_hand(postgres().conninfo());
  by_hand.value("BEGIN");
  by_hand.value("SELECT 1 FROM link_log_state FOR UPDATE");
  EXPECT_TRUE(eventually([&] { return sessions_holding_the_log() == 0; }));
  EXPECT_EQ(api().del("/api/links/a").status, 204);
  EXPECT_TRUE(
      eventually([&] { return service().metric("edgelink_log_lock_holders_ended_total") >= 1; }));
}

TEST_F(BadDays, NothingIsDroppedUntilAClockThatJumpedHasRunForAnHour) {
  service_options.settings = "[cleanup]\ninterval = '20ms'\nkeep_expired = '1h'";
  api().post("/api/links", {{"url", kTarget}}, {{"Idempotency-Key", "k"}});
  wait_until("a look at the clock",
             [&] { return postgres().number("SELECT count(*) FROM clock_watch") == 1; });
  service().stop();
  age_the_clock_watch("30 days");
  postgres().sql("UPDATE links SET expires_at = now() - interval '23 days'");
  postgres().sql("UPDATE idempotency_keys SET expires_at = expires_at - interval '30 days'");
  postgres().sql("UPDATE link_changes SET logged_at = logged_at - interval '30 days'");
  const auto kept = [&] {
    return postgres().value("SELECT count(url) FROM links") +
           postgres().value("SELECT count(*) FROM idempotency_keys") +
           postgres().value(
               "SELECT count(*) FROM link_changes WHERE kind = 'create' AND logged_at < now() - "
               "interval '1 day'");
  };
  service().start();
  wait_until("a cleanup", [&] {
    return contains(service().metrics(), "cleanup_rows_total{kind=\"change\"") &&
           service().metric("edgelink_clock_doubted") == 1;
  });
  EXPECT_EQ(kept(), "111");

  postgres().sql(
      "UPDATE clock_watch SET jumped_at = now() - interval '61 minutes', seen_at = now() - "
      "interval '11 seconds'");
  EXPECT_TRUE(eventually([&] { return kept() == "000"; })) << kept();
}

TEST_F(BadDays, WhatWasLoggedUnderAClockAheadIsDatedAgainWhenItReturns) {
  postgres().sql(R"(
      INSERT INTO link_changes SELECT extract(epoch FROM at) * 1000000, 'tick', '', '', at
      FROM (SELECT now() + interval '30 days' AS at) AS jumped)");
  postgres().sql(
      "INSERT INTO clock_watch SELECT true, at, now(), at FROM (SELECT now() + interval '30 days' "
      "AS at) AS jumped");
  postgres().sql("UPDATE recheck_progress SET recent_at = now() + interval '30 days'");
  service_options.settings = "abuse.recheck_after = '0s'";
  api().create(kTarget);
  EXPECT_TRUE(eventually([&] {
    return postgres().number("SELECT count(*) FROM link_changes WHERE logged_at > now()") == 0;
  }));
  EXPECT_TRUE(eventually(
      [&] { return contains(service().metrics(), "rechecked_links_total{pass=\"recent\"} 1"); }));
}

TEST_F(BadDays, ATableThatARestoreHasYetToMakeIsAnOutage) {
  api().create(kTarget, {{"alias", "a"}});
  postgres().sql("ALTER TABLE link_history RENAME TO not_restored_yet");
  EXPECT_EQ(api().get("/api/links/a/history").status, 503);
}

TEST_F(BadDays, ALiftDoesNotRestoreALinkThatIsDisabledByHandMeanwhile) {
  api().create("https://evil.example/", {{"alias", "a"}});
  ASSERT_EQ(service().cli({"block", "host", "evil.example"}).status, 0);
  SqlSession by_hand(postgres().conninfo());
  by_hand.value("BEGIN");
  by_hand.value("UPDATE links SET disabled_by = 'admin'");
  const auto lift = service().start_cli({"block", "lift", "host", "evil.example", "--restore"});
  wait_for_lock_waiters(1);
  by_hand.value("COMMIT");
  lift->wait();
  EXPECT_EQ(api().get("/api/links/a").json()["disabled_by"], "admin");
}

TEST_F(BadDays, ABatchThatReusesOneTargetTakesAFewStatementsHoweverLongItIs) {
  if (tests_run_on_citus()) GTEST_SKIP() << "it needs a trigger on links, which Citus refuses";
  postgres().sql("CREATE SEQUENCE inserts");
  postgres().sql(
      R"(CREATE FUNCTION count_insert() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN PERFORM nextval('inserts'); RETURN NULL; END$$)");
  postgres().sql("CREATE TRIGGER counted AFTER INSERT ON links EXECUTE FUNCTION count_insert()");
  Json items = Json::array();
  for (int i = 0; i < 300; ++i) {
    items.push_back({{"url", kTarget}, {"reuse", true}, {"alias", "a" + std::to_string(i / 2)}});
    items.push_back({{"url", kTarget}, {"reuse", true}, {"cdn_ttl", i / 2}});
  }
  const Json results = create_many(service(), items);
  for (std::size_t i = 0; i < results.size(); ++i) {
    EXPECT_EQ(results[i]["status"], i % 4 < 2 ? 201 : 200) << i;
  }
  EXPECT_LE(postgres().number("SELECT last_value FROM inserts"), 3);
}

}  // namespace

}  // namespace edgelink::test
