#include <future>

#include "tests/harness/country_file.hpp"
#include "tests/harness/relay.hpp"
#include "tests/system/clicks/click_fixture.hpp"

namespace edgelink::test {
namespace {

class EdgeClicks : public ClickTest {
 protected:
  static void visit(const Edge& edge, std::size_t times, const Headers& headers = {},
                    const std::string& method = "GET") {
    Request request{.method = method, .path = "/promo", .headers = headers};
    if (headers.empty()) request.headers = {{"User-Agent", kPhoneAgent}};
    for (const Response& response : fetch_all(edge.url(), std::vector(times, request), 8)) {
      ASSERT_EQ(response.status, 302) << response;
      ASSERT_EQ(response.location(), "https://example.com/");
      ASSERT_EQ(response.body, "");
    }
  }

  // Starts the edge behind the relay. Redis gets its first click, but the worker never learns so.
  void click_without_confirmation(Relay& relay) {
    edge_options.redis = redis_url_for(relay.port());
    edge();
    service();
    wait_until("the worker's report",
               [&] { return postgres().number("SELECT count(*) FROM click_writers") == 1; });
    // Only a stream entry's id ends like this.
    relay.hold_replies("-0\r\n");
    visit(edge(), 1);
  }
};

TEST_F(EdgeClicks, AClickIsAPersonsGetThatIsRedirected) {
  edge_options.http = "edgelink_bot acme-probe;";
  edge_options.server =
      "location /quiet/ { edgelink; edgelink_clicks off; }"
      "location /lost { error_page 404 /promo; return 404; }";
  edge_options.location = "edgelink_preview on;";
  postgres().insert_link("dead", "https://example.com/");
  postgres().disable_link("dead");
  visit(edge(), 5, {}, "HEAD");
  visit(edge(), 2);
  visit(edge(), 20, {{"User-Agent", "ExamplePreviewBot/1.0"}});
  visit(edge(), 1, {{"User-Agent", "Acme-Probe/2"}});
  visit(edge(), 1, {{"User-Agent", kPhoneAgent}, {"Sec-Purpose", "prefetch;prerender"}});
  visit(edge(), 1, {{"User-Agent", kPhoneAgent}, {"Purpose", "prefetch"}});
  visit(edge(), 1, {{"User-Agent", kPhoneAgent}, {"X-Purpose", "Preview"}});
  visit(edge(), 1, {{"Edgelink-Refresh", "1"}});
  EXPECT_EQ(edge().get("/quiet/promo").status, 302);
  EXPECT_EQ(edge().get("/lost").status, 404);
  EXPECT_EQ(edge().get("/promo+").status, 200);
  EXPECT_EQ(edge().get("/dead").status, 410);
  edge().stop();
  drain();
  EXPECT_EQ(stats()["clicks"], 2);
  EXPECT_EQ(stats()["bots"], 24);
  EXPECT_EQ(total("dead"), 0);
}

TEST_F(EdgeClicks, HaveABreakdownThatOddHeadersDoNotSpoil) {
  const TempDir files;
  edge_options.http = "edgelink_country_database " +
                      files.write("countries.mmdb", country_database_bytes(203, "NZ")) + ";";
  edge_options.location = "edgelink_country_header CF-IPCountry;";
  edge_options.server =
      "set_real_ip_from 127.0.0.1; set_real_ip_from 192.0.2.10;"
      "real_ip_header X-Forwarded-For; real_ip_recursive on;";
  const Headers::value_type forwarded{"X-Forwarded-For", "203.0.113.7, 192.0.2.10"};
  visit(edge(), 4,
        {{"User-Agent", kPhoneAgent},
         {"Referer", "https://T.co/a"},
         {"CF-IPCountry", "DE"},
         forwarded});
  visit(edge(), 3, {{"User-Agent", "Mozilla/5.0 (X11; Linux x86_64)"}, forwarded});
  visit(edge(), 1,
        {{"User-Agent", std::string(7000, '\xFF')},
         {"Referer", "https://" + std::string(7000, '=')},
         {"CF-IPCountry", std::string(7000, '\'')}});
  // Without trusted proxies the address is the peer's, which is in no country.
  edge().options().server = "";
  ASSERT_TRUE(edge().reload());
  visit(edge(), 1, {{"User-Agent", ""}, forwarded});
  edge().stop();
  drain();
  const Json reply = stats();
  EXPECT_EQ(listed(reply["referrers"]), "(direct)=4 t.co=4 (unknown)=1");
  EXPECT_EQ(listed(reply["countries"]), "DE=4 NZ=3 (unknown)=2");
  EXPECT_EQ(listed(reply["devices"]), "mobile=4 desktop=3 other=2");
}

TEST_F(EdgeClicks, AreExactAcrossWorkersEdgesReloadsQuitsAndServiceRestarts) {
  edge_options.workers = 2;
  Edge second(connected(edge_options));
  service();
  for (int round = 0; round < 3; ++round) {
    visit(edge(), 40);
    visit(second, 10);
    ASSERT_TRUE(edge().reload());
    service().restart();
  }
  visit(edge(), 10);
  edge().stop();
  second.stop();
  settle();
  EXPECT_EQ(total(), 160);
  EXPECT_EQ(postgres().number("SELECT sum(clicks) FROM click_link_hours"), 160);
}

TEST_F(EdgeClicks, SurviveAFastShutdown) {
  edge();
  wait_until("the worker's report",
             [&] { return redis().command({"HLEN", std::string(kClickWritersKey)}).integer > 0; });
  visit(edge(), 10);
  edge().process().stop(SIGTERM);
  settle();
  EXPECT_EQ(total(), 10);
}

TEST_F(EdgeClicks, AreNotAwaitedFromAKilledWorker) {
  edge_options.workers = 2;
  edge().allow_alert("exited on signal 9");
  service();
  wait_until("both workers' reports",
             [&] { return postgres().number("SELECT count(*) FROM click_writers") == 2; });
  edge().kill_worker(edge().worker_pids().front());
  visit(edge(), 10);
  settle();
  EXPECT_EQ(total(), 10);
  EXPECT_EQ(postgres().number("SELECT count(*) FROM click_writers"), 2);
}

TEST_F(EdgeClicks, AreServedWhileTheirRowIsLocked) {
  service();
  visit(edge(), 1);
  ASSERT_TRUE(eventually([&] { return total() == 1; }));
  SqlSession holder(postgres().conninfo());
  holder.sql("BEGIN; SELECT FROM click_totals WHERE code = 'promo' FOR UPDATE");
  visit(edge(), 200);
  wait_until("a blocked round", [&] { return postgres().lock_waiters() > 0; });
  EXPECT_EQ(stats()["clicks"], 1);
  holder.sql("COMMIT");
  edge().stop();
  drain();
  EXPECT_EQ(total(), 201);
}

TEST_F(EdgeClicks, AreHeldWhileRedisIsAwayAndNeverHighAfterItsRestart) {
  visit(edge(), 10);
  wait_until("a flush", [&] { return redis().calls("xadd") > 0; });
  redis().save_snapshot();
  service();
  ASSERT_TRUE(eventually([&] { return total() == 10; }));
  redis().stop();
  visit(edge(), 5);
  redis().start();
  EXPECT_TRUE(eventually([&] { return total() >= 15; }));
  drain();
  EXPECT_EQ(total(), 15);
}

TEST_F(EdgeClicks, HoldAsOfBackWhileTheirEdgeIsCutOffAndCountOnceIfResent) {
  Relay relay(redis().port());
  click_without_confirmation(relay);
  const std::int64_t clicked_by = wall_ms();
  ASSERT_TRUE(eventually([&] { return total() == 1; }));
  relay.cut();
  visit(edge(), 2);
  wait_until("some rounds without the worker",
             [&] { return postgres().number("SELECT silent_ms FROM click_writers") >= 2500; });
  EXPECT_LE(complete_through_ms(), clicked_by);
  relay.resume();
  ASSERT_TRUE(eventually([&] { return total() >= 3; }));
  drain();
  EXPECT_EQ(total(), 3);
  EXPECT_EQ(service().metric(R"(edgelink_click_batches_total{result="duplicate"})"), 1);
}

TEST_F(EdgeClicks, OutliveReloadsWhileTheirEdgeIsCutOff) {
  Relay relay(redis().port());
  click_without_confirmation(relay);
  ASSERT_TRUE(eventually([&] { return total() == 1; }));
  relay.cut();
  for (const int clicks : {2, 4}) {
    visit(edge(), clicks);
    ASSERT_TRUE(edge().reload());
  }
  visit(edge(), 8);
  relay.resume();
  ASSERT_TRUE(eventually([&] { return total() >= 15; }));
  drain();
  EXPECT_EQ(total(), 15);
  EXPECT_EQ(edge().metric("edgelink_clicks_dropped_total"), 0);
  EXPECT_EQ(service().metric("edgelink_clicks_lost_total"), 0);
}

TEST_F(EdgeClicks, NeverHoldUpALookupInRedis) {
  Relay relay(redis().port());
  edge_options.redis = redis_url_for(relay.port());
  edge_options.http = "edgelink_redis_timeout 30s;";
  postgres().insert_link("other", "https://example.com/");
  // Only a stream entry's id ends like this.
  relay.hold_replies("-0\r\n");
  visit(edge(), 1);
  wait_until("a batch that awaits its reply", [&] { return relay.held_reply_bytes() > 0; });
  const auto lookups = redis().calls("get");
  EXPECT_EQ(edge().get("/other").status, 302);
  EXPECT_GT(redis().calls("get"), lookups);
  relay.resume();
}

TEST_F(EdgeClicks, WaitInTheWorkerWhileTheStreamIsFull) {
  const std::string stream(kClickStreamKey);
  redis().command({"SETRANGE", stream, std::to_string(256 << 20), "x"});
  // A flush between the visits would make two batches. Those that share a lookup end together.
  Relay relay(postgres().port());
  edge_options.postgres = conninfo_for(relay.port());
  relay.hold_replies("https://example.com/");
  auto visits = std::async(std::launch::async, [&visited = edge()] { visit(visited, 3); });
  EXPECT_TRUE(eventually([&] { return edge().metric("edgelink_lookups_coalesced_total") == 2; }));
  relay.resume();
  visits.get();
  wait_until("a measurement", [&] { return redis().calls("memory|usage") > 0; });
  edge().stop();
  EXPECT_EQ(redis().calls("xadd"), 1);  // the last try of a worker that exits
  EXPECT_THAT(edge().error_log(), testing::HasSubstr("this worker has dropped 3"));
}

TEST_F(EdgeClicks, WarmingLoadsTheMostClickedAndCountsNone) {
  for (const char* code : {"café/1", "dead", "rare"}) {
    postgres().insert_link(code, "https://example.com/");
  }
  postgres().disable_link("dead");
  send(batch({{.key = {"", "promo"}, .minute = wall_minute() - 9 * kDayMinutes, .count = 50},
              {.key = {"", "dead"}, .minute = wall_minute(), .count = 40},
              {.key = {"", "café/1"}, .minute = wall_minute(), .count = 30},
              {.key = {"", "rare"}, .minute = wall_minute(), .count = 20}}));
  drain();
  service().stop();
  redis().command({"FLUSHALL"});
  const auto in_redis = [&](std::string_view code) {
    return redis().command({"EXISTS", redis_link_key({"", code})}).integer == 1;
  };
  EXPECT_EQ(cli({"warm", "--links", "1", "--since", "1d"}).out, "Redis: loaded 1 links\n");
  EXPECT_TRUE(in_redis("café/1"));
  EXPECT_FALSE(in_redis("promo"));

  wait_until("the edge to keep links", [&] { return edge().get("/dead").source() == "shm"; });
  const Outcome warmed = cli({"warm", "--links", "2", edge().url()});
  EXPECT_EQ(warmed.status, 0) << warmed.err;
  EXPECT_THAT(warmed.out, testing::HasSubstr("loaded 2 of 2 links"));
  EXPECT_FALSE(in_redis("rare"));
  for (const char* path : {"/promo", "/caf%C3%A9/1"}) {
    EXPECT_EQ(edge().request({.method = "HEAD", .path = path}).source(), "shm");
  }
  edge().stop();
  EXPECT_EQ(redis().command({"XLEN", std::string(kClickStreamKey)}).integer, 0);
  EXPECT_EQ(cli({"warm", edge().url()}).status, 1);
  EXPECT_EQ(cli({"warm", "edge.example"}).status, 2);
}

}  // namespace
}  // namespace edgelink::test
