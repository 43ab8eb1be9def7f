// Preload, and the state on disk.
#include <filesystem>
#include <optional>

#include "tests/harness/edge_stack.hpp"
#include "tests/harness/janitor.hpp"
#include "tests/harness/relay.hpp"
#include "tools/process/child_process.hpp"

namespace edgelink::test {
namespace {

using testing::HasSubstr;

// The edge reaches the centre through relays, and so can be cut off while the service goes on.
class EdgeState : public EdgeTest {
 protected:
  EdgeState() { use("edgelink_preload on;"); }

  void use(const std::string& directives) {
    options_.http = directives + " edgelink_state_path " + folder() + ";";
  }
  Edge& edge() {
    if (!edge_) edge_.emplace(options_);
    return *edge_;
  }
  std::string folder() const { return files_.path("state"); }
  std::string file() const { return folder() + "/state"; }

  bool comes_to_hold(int links) {
    return eventually([&] {
      const std::string metrics = edge().metrics();
      return metric_value(metrics, "edgelink_zone_complete") == 1 &&
             metric_value(metrics, R"(edgelink_zone_entries{kind="link"})") == links;
    });
  }
  // Returns once the disk has all that the zone had, since a proof waits for it.
  void take_down(const std::string& code) {
    const Outcome disabled = cli({"disable", code, "--wait"});
    ASSERT_EQ(disabled.status, 0) << disabled.out << disabled.err;
  }
  std::string heartbeat() {
    return redis().command({"HVALS", std::string(kHeartbeatsKey)}).elements.at(0).text;
  }
  std::int64_t saved_seq() {
    const auto heartbeats = redis().command({"HVALS", std::string(kHeartbeatsKey)}).elements;
    return heartbeats.empty() ? 0
                              : Json::parse(heartbeats[0].text).at("log_seq").get<std::int64_t>();
  }
  void cut_off() {
    to_postgres_.cut();
    to_redis_.cut();
  }
  void reconnect() {
    to_postgres_.resume();
    to_redis_.resume();
  }
  void crash() {
    edge().kill();
    edge().start();
  }

  TempDir files_;
  Relay to_postgres_{postgres().port()};
  Relay to_redis_{redis().port()};
  EdgeOptions options_{.postgres = conninfo_for(to_postgres_.port()),
                       .redis = redis_url_for(to_redis_.port()),
                       .server = "location = /readyz { edgelink_ready; }",
                       .workers = 2};
  std::optional<Edge> edge_;
};

TEST_F(EdgeState, HoldsEveryLinkWithoutAVisitThroughAnOutageACrashAndAResize) {
  std::vector<std::string> codes = add_links("old", 3000);
  service();
  ASSERT_TRUE(comes_to_hold(3000));
  for (const char* code : {"made", "edited", "phish"}) {
    add_link(code);
  }
  std::string rows = "code,url\n";
  for (int i = 0; i < 300; ++i) {
    codes.push_back("in/" + std::to_string(i));
    rows += codes.back() + "," + target_of(codes.back()) + "\n";
  }
  ASSERT_EQ(cli({"import", files_.write("links.csv", rows)}).status, 0);
  ASSERT_EQ(api().patch("/api/links/edited", {{"url", target_of("new")}}).status, 200);
  take_down("phish");
  ASSERT_TRUE(comes_to_hold(3303));
  add_link("last");
  take_down("last");
  EXPECT_EQ(edge().metric("edgelink_lookups_total"), 0);

  cut_off();
  const auto expect_every_answer = [&] {
    EXPECT_EQ(edge().get("/readyz").status, 200);
    expect_all_redirect(edge(), {codes.end() - 600, codes.end()});
    EXPECT_THAT(edge().get("/made"), Redirects("made"));
    EXPECT_THAT(edge().get("/edited"), Redirects("new"));
    EXPECT_EQ(edge().get("/phish").status, 410);
    EXPECT_THAT(edge().get("/unknown"), IsOutage());
  };
  expect_every_answer();
  crash();
  expect_every_answer();
  edge().options().http += " edgelink_zone 8m;";
  ASSERT_TRUE(edge().reload());
  expect_every_answer();

  // It catches up from the log, and does not read the table again.
  postgres().sql("DROP FUNCTION link_code_page, edge_link_page");
  add_link("meanwhile");
  reconnect();
  EXPECT_TRUE(comes_to_hold(3305));
  EXPECT_TRUE(eventually([&] { return !contains(read_file(file()), target_of("phish")); }));
}

TEST_F(EdgeState, OddCodesAndDatesEndNoPageAndSpoilNoState) {
  postgres().sql(R"(INSERT INTO links (code, url, created_at)
                    SELECT 'a "b\' || n, 'https://example.com/',
                           CASE WHEN n < 1500 THEN now() WHEN n < 3600 THEN '0001-12-31 BC'
                                ELSE '-infinity' END
                    FROM generate_series(1, 6000) n)");
  add_link("plain");
  add_link("phish");
  ASSERT_TRUE(comes_to_hold(tests_run_on_citus() ? 2 : 6002));
  take_down("phish");
  cut_off();
  crash();
  EXPECT_EQ(edge().get("/plain").status, 302);
}

TEST_F(EdgeState, ASmallZoneHoldsTheNewestAndSaysWhatWouldHoldAll) {
  add_links("link", 5000);
  postgres().sql("UPDATE links SET created_at = to_timestamp(1e9 - substr(code, 5)::int)");
  use("edgelink_preload on; edgelink_zone 256k; edgelink_known_codes 64k;");
  ASSERT_TRUE(comes_to_log(edge(), "too small to preload"));
  EXPECT_EQ(edge().metric("edgelink_zone_complete"), 0);
  EXPECT_EQ(edge().metric("edgelink_zone_evictions_total"), 0);
  if (!tests_run_on_citus()) {
    EXPECT_THAT(edge().get("/link500"), RedirectsFrom("shm", "link500"));
    EXPECT_THAT(edge().get("/link4999"), RedirectsFrom("primary", "link4999"));
  }
  EXPECT_TRUE(eventually(
      [&] { return edge().metric(R"(edgelink_known_codes_status{status="ready"})") == 1; }));

  const int bytes = 5000 * static_cast<int>(edge().metric("edgelink_zone_bytes_per_link"));
  use("edgelink_preload on; edgelink_zone " + std::to_string(bytes) + ";");
  edge().options() = options_;
  ASSERT_TRUE(edge().reload());
  EXPECT_TRUE(comes_to_hold(5000));
}

TEST_F(EdgeState, AProvenTakedownOrEditSurvivesAKillAndAStoppedEdgeHoldsProofsOpen) {
  const std::vector<std::string> codes = add_links("link", 12);
  service();
  for (int i = 0; i < 10; ++i) {
    ASSERT_TRUE(comes_to_hold(12));
    if (i % 2 == 0) {
      take_down(codes[i]);
    } else {
      ASSERT_EQ(cli({"edit", codes[i], "--url", target_of("new"), "--wait"}).status, 0);
    }
    edge().kill();
    cut_off();
    edge().start();
    EXPECT_THAT(edge().get("/" + codes[i]), testing::Not(Redirects(codes[i])));
    EXPECT_THAT(edge().get("/link11"), Redirects("link11"));
    reconnect();
    ASSERT_TRUE(comes_to_answer(edge(), "unknown", 404));
  }

  edge().stop();
  EXPECT_THAT(heartbeat(), Not(HasSubstr("stopped")));
  ASSERT_EQ(api().del("/api/links/link10").status, 204);
  edge().start();
  EXPECT_TRUE(comes_to_answer(edge(), "link10", 410));
  ASSERT_TRUE(comes_to_answer(edge(), "unknown", 404));
  take_down("link11");
  std::filesystem::remove_all(folder());
  edge().stop();
  EXPECT_THAT(heartbeat(), HasSubstr("stopped"));
}

TEST_F(EdgeState, WithoutPreloadKeepsWhatWasVisitedUntilCacheStaleAndAcrossAnUpgrade) {
  const std::vector<std::string> codes = add_links("link", 3);
  use("");
  options_.daemon = true;
  options_.server = "location /brief/ { edgelink; edgelink_cache_stale 0; }";
  service();
  expect_all_redirect(edge(), {"link0", "link1"});
  take_down("link1");
  edge().upgrade_binary();
  EXPECT_THAT(edge().get("/link0"), RedirectsFrom("shm", "link0"));
  add_link("phish");
  expect_all_redirect(edge(), {"phish"});
  take_down("phish");

  cut_off();
  edge().stop();
  edge().start();
  EXPECT_THAT(edge().get("/link0"), Redirects("link0"));
  for (const char* path : {"/link1", "/link2", "/phish"}) {
    EXPECT_NE(edge().get(path).status, 302) << path;
  }
  EXPECT_TRUE(comes_to_answer(edge(), "brief/link0", 503));
}

TEST_F(EdgeState, ADistantEdgeOnAnOldCopyOfTheFolderReadsTheLogBeforeItAnswers) {
  add_links("link", 2);
  service();
  ASSERT_TRUE(comes_to_hold(2));
  add_link("saved");
  take_down("saved");
  edge().stop();
  const std::string copy = files_.path("copy");
  std::filesystem::copy(folder(), copy);
  edge().start();
  take_down("link0");

  to_postgres_.delay_replies(std::chrono::milliseconds(300));
  EdgeOptions options = options_;
  options.http = "edgelink_preload on; edgelink_state_path " + copy + ";";
  options.server += "location /brief/ { edgelink; edgelink_timeout 10ms; }";
  const Edge seeded(options);
  EXPECT_THAT(seeded.error_log(), testing::Not(HasSubstr("is ignored")));
  EXPECT_NE(seeded.get("/brief/link0").status, 302);
  EXPECT_TRUE(comes_to_answer(seeded, "link0", 410));
  EXPECT_THAT(seeded.get("/link1"), RedirectsFrom("shm", "link1"));
}

TEST_F(EdgeState, AStateThatIsTooOldToServeLeavesTheEdgeUnready) {
  add_links("link", 2);
  service();
  use("edgelink_preload on; edgelink_cache_stale 0;");
  ASSERT_TRUE(comes_to_hold(2));
  take_down("link0");
  cut_off();
  crash();
  EXPECT_GE(edge().metric(R"(edgelink_zone_entries{kind="link"})"), 1);
  EXPECT_EQ(edge().get("/readyz").status, 503);
  reconnect();
  EXPECT_TRUE(comes_to_answer(edge(), "readyz", 200));
}

TEST_F(EdgeState, AKilledMasterLeavesTheFolderToTheNextAndAPurgeReachesTheDisk) {
  add_links("link", 2);
  use("");
  options_.daemon = true;
  service();
  expect_all_redirect(edge(), {"link0", "link1"});
  wait_until("the state", [&] { return contains(read_file(file()), target_of("link1")); });
  const pid_t master = edge().master_pid();
  const std::vector<pid_t> children = children_of({master});
  const std::vector<pid_t> workers = edge().worker_pids();
  ::kill(master, SIGKILL);
  janitor::forget_process(master);
  for (const pid_t worker : workers) {
    ::kill(worker, SIGKILL);
  }
  for (const pid_t child : children) {
    if (eventually([&] { return !process_exists(child); })) continue;
    ::kill(child, SIGKILL);
    FAIL() << "the cache manager outlived its master";
  }

  edge().start();
  postgres().sql(R"(SELECT log_link_changes('{purge}', '{""}', '{link1}'))");
  take_down("link0");
  cut_off();
  edge().stop();
  edge().start();
  EXPECT_THAT(edge().get("/link1"), IsOutage());
}

TEST_F(EdgeState, ForgetsWhatADatabaseThatWasRestoredMeanwhileLacks) {
  if (tests_run_on_citus()) GTEST_SKIP() << "a coordinator's replica holds no links of its own";
  add_link("kept");
  const auto backup = postgres().make_replica();
  backup->promote();
  add_link("lost");
  ASSERT_TRUE(comes_to_hold(2));
  postgres().disable_link("kept");
  wait_until("the state",
             [&] { return saved_seq() == postgres().number("SELECT seq FROM link_log_head"); });
  edge().kill();
  edge().options().postgres = backup->conninfo();
  edge().start();
  ASSERT_TRUE(comes_to_log(edge(), "the zone was emptied"));
  EXPECT_TRUE(comes_to_answer(edge(), "lost", 404));
  EXPECT_TRUE(comes_to_answer(edge(), "kept", 302));
  EXPECT_TRUE(eventually([&] { return !contains(read_file(file()), target_of("lost")); }));
  edge().stop();
}

TEST_F(EdgeState, ADamagedFileOrAFailingDiskCostsOnlyTheState) {
  add_links("link", 100);
  service();
  ASSERT_TRUE(comes_to_hold(100));
  take_down("link0");
  edge().stop();
  std::filesystem::resize_file(file(), std::filesystem::file_size(file()) - 1);
  cut_off();
  edge().start();
  EXPECT_THAT(edge().error_log(), HasSubstr("is ignored: it is cut short"));
  EXPECT_THAT(edge().get("/link0"), IsOutage());
  reconnect();
  ASSERT_TRUE(comes_to_hold(100));
  take_down("link1");

  // No new file can be written, so the old one must go.
  std::filesystem::create_directories(file() + ".new/taken");
  ASSERT_TRUE(comes_to_log(edge(), "the edge goes on without it"));
  take_down("link2");
  EXPECT_FALSE(std::filesystem::exists(file()));
  EXPECT_EQ(edge().metric("edgelink_state_bytes"), 0);
  EXPECT_THAT(edge().get("/link3"), RedirectsFrom("shm", "link3"));
}

TEST_F(EdgeState, NeedsNoDomainsAndIsDroppedIfTheDatabaseIsAnother) {
  add_links("link", 2);
  ASSERT_TRUE(comes_to_hold(2));
  postgres().disable_link("link0");
  wait_until("the state",
             [&] { return saved_seq() == postgres().number("SELECT seq FROM link_log_head"); });
  cut_off();
  edge().stop();
  edge().start();
  EXPECT_THAT(edge().get("/link1"), Redirects("link1"));
  edge().stop();

  Postgres other;
  other.insert_link("link0", target_of("other"));
  edge().options().postgres = other.conninfo();
  edge().start();
  ASSERT_TRUE(comes_to_hold(1));
  EXPECT_THAT(edge().get("/link0"), Redirects("other"));
  EXPECT_TRUE(eventually([&] { return !contains(read_file(file()), target_of("link1")); }));
  edge().stop();
}

TEST_F(EdgeState, LoadsFromAReplicaAndAsksThePrimaryForWhatThatLacks) {
  if (tests_run_on_citus()) GTEST_SKIP() << "a coordinator's replica holds no links of its own";
  add_links("link", 50);
  const auto replica = postgres().make_replica();
  replica->pause_replay();
  postgres().sql("UPDATE links SET url = $1 WHERE code = 'link7'", {target_of("new")});
  postgres().sql(R"(SELECT log_link_changes('{edit}', '{""}', '{link7}'))");
  use("edgelink_preload on; edgelink_postgres_replica \"" + replica->conninfo() + "\";");
  ASSERT_TRUE(comes_to_hold(50));
  EXPECT_THAT(edge().get("/link7"), RedirectsFrom("shm", "new"));
}

}  // namespace
}  // namespace edgelink::test
