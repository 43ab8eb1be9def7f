#include "tests/harness/redis_groups.hpp"
#include "tests/system/clicks/click_fixture.hpp"

namespace edgelink::test {
namespace {

using Aggregator = ClickTest;
using testing::ElementsAre;
using testing::HasSubstr;

TEST_F(Aggregator, CountsAResentBatchOnce) {
  const std::uint32_t minute = wall_minute();
  const std::vector<ClickRow> rows{{{"", "promo"}, minute - 1, Device::kMobile, {}, "t.co", 2},
                                   {{"", "promo"}, minute, Device::kMobile, {}, "t.co", 3},
                                   {{"", "promo"}, minute, Device::kBot, {}, "", 4},
                                   {{"", "missing"}, minute, Device::kMobile, {}, "", 7}};
  const std::string first = batch(rows);
  send(first);
  send(first);
  drain();
  send(first);
  send(batch(rows));
  drain();
  const Json series = stats("interval=minute&from=" + time_of_minute(minute - 1))["series"];
  EXPECT_EQ(series[0]["clicks"], 4);
  EXPECT_EQ(series[1], (Json{{"start", time_of_minute(minute)}, {"clicks", 6}, {"bots", 8}}));
  EXPECT_EQ(listed(stats()["referrers"]), "t.co=10");
  EXPECT_EQ(total(), 10);
  EXPECT_EQ(service().metric(R"(edgelink_click_batches_total{result="duplicate"})"), 2);
  EXPECT_TRUE(eventually([&] {
    return service().metric(R"(edgelink_clicks_counted_total{kind="unknown_link"})") == 14;
  }));
}

TEST_F(Aggregator, ACrashBetweenCommitAndAcknowledgementCountsNothingTwice) {
  redis().command({"ACL", "SETUSER", "default", "-xdel"});
  send(promo_batch(5));
  service();
  ASSERT_TRUE(eventually([&] { return total() == 5; }));
  service().kill();
  ASSERT_EQ(redis().command({"XLEN", std::string(kClickStreamKey)}).integer, 1);

  redis().command({"ACL", "SETUSER", "default", "+xdel"});
  service().start();
  drain();
  EXPECT_EQ(total(), 5);
}

TEST_F(Aggregator, ACrashBeforeTheCommitLosesNothing) {
  SqlSession blocker(postgres().conninfo());
  blocker.sql("BEGIN; LOCK click_totals IN EXCLUSIVE MODE");
  send(promo_batch(5));
  service();
  wait_until("a blocked round", [&] { return postgres().lock_waiters() > 0; });
  service().kill();
  blocker.sql("COMMIT");
  service().start();
  drain();
  EXPECT_EQ(total(), 5);
  EXPECT_EQ(stats()["range"]["clicks"], 5);
}

TEST_F(Aggregator, TwoInstancesBehindPgBouncerCountEachBatchOnce) {
  const PgBouncer bouncer(postgres());
  service_options.postgres = bouncer.conninfo();
  const Service second(connected(service_options));
  service();
  int sent = 0;
  wait_until("three rounds with clicks", [&] {
    const std::string bytes = promo_batch(1);
    send(bytes);
    send(bytes);
    ++sent;
    return postgres().number("SELECT count(DISTINCT xmin::text) FROM click_batches") >= 3;
  });
  drain();
  EXPECT_EQ(total(), sent);
  EXPECT_EQ(stats()["range"]["clicks"], sent);
}

TEST_F(Aggregator, AnInstanceThatCannotReachRedisLeavesTheRoundsToAnother) {
  ServiceOptions cut_off = connected(service_options);
  cut_off.redis = redis_url_for(free_port());
  const Service first(cut_off);
  wait_until("a failed round", [&] { return contains(first.log(), "click_aggregator"); });
  send(promo_batch(3));
  drain();
  EXPECT_EQ(total(), 3);
}

TEST_F(Aggregator, WhileBusyMergesEachBucketOnlyInItsRound) {
  with_redis = false;
  const auto journalled = [&] { return postgres().number("SELECT count(*) FROM click_journal"); };
  postgres().sql(
      "UPDATE click_progress SET rounds = 10, complete_through_ms = extract(epoch FROM now()) * "
      "1000");
  postgres().sql(
      "INSERT INTO click_journal (after_ms, due_round, bucket, rows) "
      "VALUES (0, 10, 10, ''), (0, 11, 11, ''), (0, 12, 12, '')");
  service();
  EXPECT_TRUE(eventually([&] { return journalled() == 2; }));
  postgres().sql("UPDATE click_progress SET rounds = 11");
  EXPECT_TRUE(eventually([&] { return journalled() == 1; }));
  postgres().sql("UPDATE click_progress SET complete_through_ms = 0");
  EXPECT_TRUE(eventually([&] { return journalled() == 0; }));
}

TEST_F(Aggregator, WhileBusyMergesOnlyAHotLinkAtOnce) {
  postgres().insert_link("cold", "https://example.com/");
  // Every round would make all buckets due, since so few clicks come.
  postgres().sql(R"(
      CREATE FUNCTION stay_busy() RETURNS trigger LANGUAGE plpgsql AS $$
      BEGIN
          NEW.rounds = 0;
          RETURN NEW;
      END $$)");
  postgres().sql(
      "CREATE TRIGGER busy BEFORE UPDATE ON click_progress FOR ROW EXECUTE FUNCTION stay_busy()");
  std::vector<ClickRow> rows{{.key = {"", "cold"}, .minute = wall_minute(), .count = 500}};
  for (std::uint32_t ago = 0; ago < 32; ++ago) {
    rows.push_back({.key = {"", "promo"}, .minute = wall_minute() - 2 * ago});
  }
  send(batch(rows));
  service();
  const auto merged = [&] {
    return postgres().sql("SELECT code, sum(clicks) FROM click_link_days GROUP BY code");
  };
  wait_until("a merge", [&] { return !merged().empty(); });
  EXPECT_EQ(merged(), (Rows{{"promo", "32"}}));
  EXPECT_EQ(stats("", "cold")["range"]["clicks"], 500);
}

// As when a Citus worker finishes a commit late.
TEST_F(Aggregator, KeepsAChangeToADayThatCommitsDuringAMerge) {
  const ClickRow click{{"", "promo"}, wall_minute(), Device::kMobile, {}, "t.co", 1};
  send(batch({click}));
  drain();
  SqlSession late(postgres().conninfo());
  late.sql(
      "BEGIN; UPDATE click_link_days SET clicks = 21, referrers = 'late.example=20 t.co=1' "
      "WHERE code = 'promo'");
  send(batch({click}));
  wait_until("a blocked merge", [&] { return postgres().lock_waiters() > 0; });
  late.sql("COMMIT");
  drain();
  EXPECT_EQ(listed(stats()["referrers"]), "late.example=20 t.co=2");
}

TEST_F(Aggregator, SetsBadBatchesAsideAndGoesOn) {
  postgres().sql("UPDATE click_progress SET ids_pruned_before_ms = 1e12");
  send("\x01 not a batch, but longer than a header");
  send("\x02");
  redis().command({"XADD", std::string(kClickStreamKey), "*", "other", "field"});
  send(promo_batch(100, 999));
  send(promo_batch(3));
  drain();
  EXPECT_EQ(total(), 3);
  EXPECT_THAT(lines_of(postgres().value("SELECT string_agg(reason, E'\\n' ORDER BY "
                                        "string_to_array(entry_id, '-')::bigint[]) "
                                        "FROM click_batches_set_aside")),
              ElementsAre(HasSubstr("checksum"), HasSubstr("version is 2"), HasSubstr("cut short"),
                          HasSubstr("too old")));
  EXPECT_EQ(service().metric(R"(edgelink_click_batches_total{result="set_aside"})"), 4);
}

TEST_F(Aggregator, CountsOnceWhatAnEdgeHeldForDays) {
  constexpr std::int64_t kDayMs = 24 * 3'600'000;
  postgres().sql("UPDATE click_progress SET ids_pruned_before_ms = $1",
                 {std::to_string(wall_ms() - kDayMs)});
  const std::string late = promo_batch(5, wall_ms() - 6 * kDayMs);
  send(late);
  drain();
  postgres().sql("DELETE FROM click_batches");
  send(late);
  drain();
  EXPECT_EQ(total(), 5);
}

TEST_F(Aggregator, ARedisRestoredFromASnapshotCountsNothingTwice) {
  send(promo_batch(5));
  redis().save_snapshot();
  drain();
  redis().restart();
  send(promo_batch(1));
  drain();
  EXPECT_EQ(total(), 6);
  EXPECT_EQ(service().metric(R"(edgelink_click_batches_total{result="duplicate"})"), 1);
}

TEST_F(Aggregator, AsOfWaitsForTheSlowestWorkerEvenIfRedisForgetsIt) {
  const std::string writers(kClickWritersKey);
  const std::int64_t slow = wall_ms() - 30'000;
  redis().command(
      {"HSET", writers, "1", std::to_string(slow), "2", "finished", "3", "12", "x", "y"});
  service();
  ASSERT_TRUE(eventually([&] { return redis().command({"HLEN", writers}).integer == 1; }));
  EXPECT_EQ(complete_through_ms(), slow);

  redis().command({"FLUSHALL"});
  send(promo_batch(1));
  drain();
  EXPECT_EQ(complete_through_ms(), slow);
  EXPECT_GE(service().metric("edgelink_click_lag_seconds"), 30);

  postgres().sql("UPDATE click_writers SET silent_ms = 6 * 60000");
  EXPECT_TRUE(eventually([&] { return complete_through_ms() > slow + 20'000; }));
}

TEST_F(Aggregator, AfterAWorkerFinishesOnlyAFreshReportIsAwaited) {
  const auto stored_after = [&](const std::string& report) {
    redis().command({"HSET", std::string(kClickWritersKey), "1", report});
    // The second round has begun after the report.
    for (int round = 0; round < 2; ++round) {
      send(promo_batch(1));
      drain();
    }
    return postgres().value("SELECT sent_through_ms FROM click_writers");
  };
  const std::string finished = stored_after("finished");
  EXPECT_EQ(stored_after(std::to_string(wall_ms() - 30'000)), finished);
  const std::string fresh = std::to_string(wall_ms() + 60'000);
  EXPECT_EQ(stored_after(fresh), fresh);
}

TEST_F(Aggregator, PrunesOldRowsAndKeepsTheirClicksInDaysAndTotals) {
  service_options.settings = "[clicks]\nkeep_minutes = '1h'\nkeep_days = '10d'";
  const std::uint32_t now = wall_minute();
  send(batch({{.key = {"", "promo"}, .minute = now, .count = 1},
              {.key = {"", "promo"}, .minute = now - 2 * kDayMinutes, .count = 10},
              {.key = {"", "promo"}, .minute = now - 12 * kDayMinutes, .count = 100}}));
  drain();
  postgres().sql("INSERT INTO click_batches SELECT n, 1, 1 FROM generate_series(1, 20001) AS n");
  service().restart();
  ASSERT_TRUE(
      eventually([&] { return postgres().number("SELECT count(*) FROM click_batches") == 1; }));
  EXPECT_EQ(postgres().number("SELECT sum(clicks) FROM click_link_hours"), 1);
  EXPECT_EQ(postgres().number("SELECT sum(clicks) FROM click_link_days"), 11);
  EXPECT_EQ(postgres().number("SELECT sum(clicks) FROM click_group_days"), 11);
  EXPECT_EQ(postgres().number("SELECT sum(clicks) FROM click_group_hours"), 1);
  const Json reply = stats("interval=hour&from=2000-01-01");
  EXPECT_EQ(reply["clicks"], 111);
  EXPECT_EQ(reply["range"]["clicks"], 11);
}

TEST_F(Aggregator, CountsLateAndLosesNothingWhileACitusWorkerIsDown) {
  if (!tests_run_on_citus()) GTEST_SKIP() << "it needs EDGELINK_TEST_CITUS";
  send(promo_batch(1));
  drain();
  Postgres& worker = postgres().worker_of("promo");
  worker.stop();
  send(promo_batch(20));
  wait_until("a failed round", [&] { return contains(service().log(), "click_aggregator"); });
  worker.start();
  drain();
  EXPECT_TRUE(eventually([&] { return total() == 21; }));
  EXPECT_EQ(stats()["range"]["clicks"], 21);
  EXPECT_EQ(postgres().number("SELECT sum(clicks) FROM click_group_days"), 21);
}

TEST_F(Aggregator, WorksOnRedisCluster) {
  RedisCluster cluster;
  service_options.redis = cluster.url();
  cluster.command(xadd(promo_batch(4)));
  service();
  EXPECT_TRUE(eventually(
      [&] { return cluster.command({"XLEN", std::string(kClickStreamKey)}).integer == 0; }));
  EXPECT_TRUE(eventually([&] { return total() == 4; }));
}

}  // namespace
}  // namespace edgelink::test
