#include "tests/harness/relay.hpp"
#include "tests/system/clicks/click_fixture.hpp"

namespace edgelink::test {
namespace {

using testing::HasSubstr;

class ClickLoss : public ClickTest {
 protected:
  std::int64_t lost() {
    return postgres().number("SELECT clicks FROM click_losses WHERE place = 'redis'");
  }

  void click_and_flush(int times) {
    const auto batches = redis().calls("xadd");
    const std::vector requests(static_cast<std::size_t>(times), Request{.path = "/promo"});
    ASSERT_EQ(fetch_all(edge().url(), requests, 1).back().status, 302);
    wait_until("a flush", [&] { return redis().calls("xadd") > batches; });
  }
};

TEST_F(ClickLoss, AnEvictedStreamIsCountedLoggedAndFoundByDoctor) {
  click_and_flush(7);
  redis().command({"DEL", std::string(kClickStreamKey)});
  click_and_flush(5);
  edge().stop();
  drain();
  ASSERT_TRUE(eventually([&] { return total() + lost() == 12; })) << total() << " " << lost();
  EXPECT_GT(lost(), 0);
  EXPECT_TRUE(eventually([&] { return contains(service().log(), "clicks were lost in Redis"); }));

  service().restart();
  EXPECT_TRUE(eventually([&] {
    return contains(service().metrics(),
                    R"(edgelink_clicks_lost_total{place="redis"} )" + std::to_string(lost()));
  }));
  const Outcome doctor = cli({"doctor"});
  EXPECT_THAT(doctor.out, testing::ContainsRegex("FAULT +clicks +" + std::to_string(lost()) +
                                                 " clicks in all were lost"));
}

TEST_F(ClickLoss, AWorkersLastBatchIsMissedToo) {
  click_and_flush(4);
  edge().stop();
  redis().command({"DEL", std::string(kClickStreamKey)});
  service();
  EXPECT_TRUE(eventually([&] { return lost() == 4; }));
  send(promo_batch(1));
  drain();
  EXPECT_EQ(lost(), 4);
}

TEST_F(ClickLoss, ALossOfBillionsDoesNotStopTheCounting) {
  redis().command({"HSET", std::string(kClickWritersKey), std::string(kWriterTotalPrefix) + "2",
                   "3000000000 " + std::to_string(wall_ms()), std::string(kWriterTotalPrefix) + "3",
                   "9223372036854775807 " + std::to_string(wall_ms())});
  send(promo_batch(1));
  drain();
  EXPECT_EQ(total(), 1);
  EXPECT_EQ(lost(), 3'000'000'000);
}

TEST_F(ClickLoss, AKilledWorkersReplacementAccountsForWhatItHeldAndSent) {
  Relay relay(redis().port());
  edge_options.redis = redis_url_for(relay.port());
  click_and_flush(4);
  wait_until("the worker has reported all four", [&] {
    return std::ranges::any_of(redis().command({"HVALS", std::string(kClickWritersKey)}).elements,
                               [](const auto& report) { return report.text.starts_with("4 "); });
  });
  relay.cut();
  redis().command({"FLUSHALL"});
  edge().get_all({"/promo", "/promo", "/promo"});
  // The worker notes its balance ten times a second, by the same clock as these polls.
  for (int poll = 0; poll < 4; ++poll) {
    const double applied = edge().metric("edgelink_log_changes_applied_total");
    postgres().insert_link("marker" + std::to_string(poll), "https://example.com/");
    wait_until("a poll",
               [&] { return edge().metric("edgelink_log_changes_applied_total") > applied; });
  }
  edge().kill_worker(edge().worker_pids().front());
  EXPECT_TRUE(eventually([&] { return edge().metric("edgelink_clicks_dropped_total") == 3; }));
  EXPECT_THAT(edge().error_log(), HasSubstr("a worker died with 3"));
  EXPECT_THAT(edge().error_log(), testing::Not(HasSubstr("this worker has dropped")));
  edge().kill_worker(edge().worker_pids().front());  // before it could tell Redis anything
  relay.resume();
  service();
  EXPECT_TRUE(eventually([&] { return lost() == 4; }));
}

TEST_F(ClickLoss, CountingGoesOnAfterTheClocksWereFarAhead) {
  const std::int64_t ahead_ms = wall_ms() + 30LL * kDayMinutes * 60'000;
  postgres().sql(R"(
      UPDATE click_progress SET complete_through_ms = $1, ids_pruned_before_ms = $1,
          log_hits_pruned_before = $1::bigint / 1000, logs_through = now() + interval '30d')",
                 {std::to_string(ahead_ms)});
  postgres().sql("INSERT INTO click_writers VALUES (1, $1)", {std::to_string(ahead_ms)});
  EXPECT_THAT(cli({"doctor"}).out, HasSubstr("dated in the future"));

  const std::int64_t slow = wall_ms() - 30'000;
  redis().command({"HSET", std::string(kClickWritersKey), "1", std::to_string(wall_ms() + 60'000)});
  const auto ahead_minute = static_cast<std::uint32_t>(ahead_ms / 60'000);
  send(batch({{.key = {"", "promo"}, .minute = ahead_minute, .count = 2}}, ahead_ms));
  send(promo_batch(3));
  drain();
  EXPECT_EQ(stats()["range"]["clicks"], 5);
  EXPECT_GT(complete_through_ms(), slow);
  EXPECT_LT(complete_through_ms(), wall_ms());
  EXPECT_LT(postgres().number("SELECT sent_through_ms FROM click_writers"), ahead_ms);
  EXPECT_EQ(postgres().value("SELECT logs_through <= now() AND log_hits_pruned_before <= "
                             "extract(epoch FROM now()) FROM click_progress"),
            "t");
}

TEST_F(ClickLoss, AClickKeepsADateThatRedisAgreesWith) {
  const std::uint32_t ahead = wall_minute() + 3 * kDayMinutes;
  redis().command({"XADD", std::string(kClickStreamKey), std::to_string(ahead * 60'000LL) + "-0",
                   "batch", batch({{.key = {"", "promo"}, .minute = ahead}})});
  drain();
  EXPECT_EQ(postgres().value("SELECT day FROM click_link_days"),
            time_of_minute(ahead).substr(0, 10));
}

TEST_F(ClickLoss, DoctorSeesClicksThatNobodyCounts) {
  service_options.serve = false;
  const std::string old_id = std::to_string(wall_ms() - 90'000) + "-0";
  redis().command({"XADD", std::string(kClickStreamKey), old_id, "batch", promo_batch(1)});
  EXPECT_THAT(cli({"doctor"}).out, HasSubstr("Clicks have waited in Redis for"));
  service().start();
  drain();
  EXPECT_THAT(cli({"doctor"}).out, HasSubstr("Clicks are being counted"));
}

TEST_F(ClickLoss, NoLockIsHeldWhileRedisIsSlow) {
  Relay relay(redis().port());
  service_options.redis = redis_url_for(relay.port());
  relay.hold_replies("promo");
  send(promo_batch(2));
  service();
  wait_until("a read of the stream", [&] { return relay.held_reply_bytes() > 0; });
  // Other jobs lock this row for a moment. The read would keep it until its timeout of 10 seconds.
  EXPECT_EQ(
      postgres().sql("SET LOCAL lock_timeout = '5s'; SELECT FROM click_progress FOR UPDATE").size(),
      1U);
  relay.resume();
  drain();
  EXPECT_EQ(total(), 2);
}

}  // namespace
}  // namespace edgelink::test
