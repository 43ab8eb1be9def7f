#include <atomic>
#include <thread>

#include "tests/harness/edge_stack.hpp"
#include "tests/harness/relay.hpp"

namespace edgelink::test {
namespace {

// Asks for one code after another until it is destroyed, and expects every answer to be right.
class Visitors {
 public:
  Visitors(const std::string& origin, const std::vector<std::string>& codes)
      : thread_([this, origin, codes](const std::stop_token& stop) {
          while (!stop.stop_requested() && visits_ < 50'000) {
            const std::string& code = codes[visits_ % codes.size()];
            EXPECT_THAT(fetch(origin, {.path = "/" + code}), Redirects(code));
            ++visits_;
          }
        }) {}

  void await_more() {
    wait_until("more visits", [this, goal = visits_ + 5] { return visits_ >= goal; });
  }

 private:
  std::atomic<std::size_t> visits_{0};
  std::jthread thread_;
};

class Lifecycle : public EdgeTest {
 protected:
  Lifecycle() { edge_options.workers = 2; }

  bool only_new_workers_remain() {
    return eventually([&] { return edge().worker_pids().size() == 2; });
  }
};

TEST_F(Lifecycle, AReloadKeepsTheZoneAndItsCounters) {
  add_link("a");
  ASSERT_THAT(edge().get("/a"), Redirects("a"));
  edge().options().location = "edgelink_s_maxage 7;";
  ASSERT_TRUE(edge().reload());
  const Response answer = edge().get("/a");
  EXPECT_THAT(answer, RedirectsFrom("shm", "a"));
  EXPECT_EQ(answer.header("Cache-Control"), "public, max-age=0, s-maxage=7");
  EXPECT_EQ(edge().metric("edgelink_answers_total"), 2);
  postgres().disable_link("a");
  EXPECT_TRUE(comes_to_answer(edge(), "a", 410));
}

TEST_F(Lifecycle, ReloadsOfEveryKindDropNoRequest) {
  edge_options.location = "edgelink_cache_ttl 0;";
  Visitors visitors(edge().url(), add_links("c", 50));
  for (const std::string http :
       {"", "", "edgelink_status 999;", "", "edgelink_zone 8m;", "edgelink_zone 8m admission=on;",
        "edgelink_zone 8m admission=on entries=10;", "edgelink_zone 1m;", "", ""}) {
    visitors.await_more();
    edge().options().http = http;
    EXPECT_EQ(edge().reload(), !contains(http, "999")) << http;
  }
  visitors.await_more();
  EXPECT_TRUE(only_new_workers_remain());
}

TEST_F(Lifecycle, ABinaryUpgradeDropsNoRequest) {
  edge_options.daemon = true;
  edge_options.location = "edgelink_cache_ttl 0;";
  const std::vector<pid_t> old_workers = edge().worker_pids();
  Visitors visitors(edge().url(), add_links("c", 50));
  visitors.await_more();
  edge().upgrade_binary();
  visitors.await_more();
  for (const pid_t worker : old_workers) {
    EXPECT_TRUE(eventually([&] { return !process_exists(worker); }));
  }
}

TEST_F(Lifecycle, AGracefulQuitAnswersTheLookupsInFlight) {
  Relay relay(postgres().port());
  edge_options.postgres = conninfo_for(relay.port());
  add_links("slow", 1);
  ASSERT_EQ(edge().get("/warm").status, 404);
  relay.hold_replies(target_of("slow0"));
  Socket client(edge().port());
  client.send("GET /slow0 HTTP/1.0\r\n\r\n");
  ASSERT_TRUE(eventually([&] { return relay.held_reply_bytes() > 0; }));

  edge().process().signal(SIGQUIT);
  ASSERT_TRUE(eventually([&] { return edge().worker_pids().size() == 1; }));
  relay.resume();
  EXPECT_THAT(client.read_to_end(), testing::HasSubstr(target_of("slow0")));
  EXPECT_EQ(edge().process().wait().status, 0);
}

TEST_F(Lifecycle, AnEdgeSignsOffWhenItQuitsButNotWhenItGoesOn) {
  Relay relay(redis().port());
  edge_options.redis = redis_url_for(relay.port());
  edge_options.daemon = true;
  const auto await_heartbeat = [&](const std::string& name, const std::string& member) {
    wait_until(name + " has sent " + member, [&] {
      return contains(redis().command({"HGET", std::string(kHeartbeatsKey), name}).text, member);
    });
  };
  for (const char* zone : {"4m", "4m", "8m"}) {
    edge().options().http = std::string("edgelink_name first; edgelink_zone ") + zone + ";";
    ASSERT_TRUE(edge().reload());
    ASSERT_TRUE(only_new_workers_remain());
    await_heartbeat("first", R"("ready":true)");
  }
  edge().upgrade_binary();
  redis().command({"DEL", std::string(kHeartbeatsKey)});
  await_heartbeat("first", R"("ready":true)");
  EXPECT_THAT(relay.sent_by_clients(),
              Not(testing::ContainsRegex(R"("name":"first"[^}]*"stopped")")));

  edge().options().http = "edgelink_name second;";
  ASSERT_TRUE(edge().reload());
  await_heartbeat("first", R"("stopped":true)");
  await_heartbeat("second", R"("ready":true)");
  edge().stop();
  await_heartbeat("second", R"("stopped":true)");
  EXPECT_THAT(relay.sent_by_clients(), testing::ContainsRegex(R"("name":"second"[^}]*"stopped")"));
}

TEST_F(Lifecycle, AnEdgeThatCanLookUpCanPoll) {
  ASSERT_EQ(cli({"migrate", "--edge-role", "edge"}).status, 0);
  postgres().sql("ALTER ROLE edge CONNECTION LIMIT 1");
  edge_options.postgres = postgres().conninfo("edge");
  edge_options.http = "edgelink_timeout 900ms;";
  edge_options.workers = 3;
  const std::vector<std::string> codes = add_links("c", 3);
  edge();
  // Whoever gets the one connection must come to poll, unless it is a poller already.
  for (const std::string& code : codes) {
    const double applied = edge().metric("edgelink_log_changes_applied_total");
    postgres().disable_link(code);
    EXPECT_TRUE(
        eventually([&] { return edge().metric("edgelink_log_changes_applied_total") > applied; }));
    postgres().sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'edge'");
  }
}

TEST_F(Lifecycle, AWorkerLeavesEvenWithItsBackendsHung) {
  add_link("a");
  ASSERT_THAT(edge().get("/a"), Redirects("a"));
  redis().freeze();
  postgres().freeze();
  ASSERT_THAT(edge().get("/a"), Redirects("a"));
  edge().process().signal(SIGQUIT);
  EXPECT_EQ(edge().process().wait().status, 0);
}

TEST_F(Lifecycle, AnotherWorkerTakesOverTheLog) {
  const std::vector<std::string> codes = add_links("c", 2);
  expect_all_redirect(edge(), codes);
  const std::vector<pid_t> workers = edge().worker_pids();
  // One of the two holds the lease, and then the other does.
  for (std::size_t i = 0; i < workers.size(); ++i) {
    kill(workers[i], SIGSTOP);
    postgres().disable_link(codes[i]);
    EXPECT_TRUE(comes_to_answer(edge(), codes[i], 410));
    kill(workers[i], SIGCONT);
  }
}

}  // namespace
}  // namespace edgelink::test
