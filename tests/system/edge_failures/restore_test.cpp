#include <filesystem>
#include <memory>
#include <set>

#include "tests/harness/edge_stack.hpp"
#include "tests/harness/relay.hpp"
#include "tools/process/host.hpp"

namespace edgelink::test {
namespace {

using ::testing::HasSubstr;

// Edges and the service reach PostgreSQL through a relay, as through a name that can be moved.
class Restore : public EdgeTest {
 protected:
  Restore() : name_(postgres().port()) {
    edge_options.postgres = service_options.postgres = conninfo_for(name_.port());
  }

  void create(const std::string& code) { api().create(target_of(code), {{"alias", code}}); }

  void await_record(const std::string& code) {
    wait_until("Redis has " + code,
               [&] { return redis().command({"EXISTS", redis_key_of(code)}).integer == 1; });
  }

  void create_what_the_backup_holds() {
    for (const char* code : {"kept", "banned"}) {
      create(code);
      await_record(code);
    }
  }

  // Redis and the running edge both come to hold all of it.
  void make_changes_to_lose() {
    create("lost");
    api().del("/api/links/banned");
    api().create("https://example.com/old", {{"alias", "promo"}});
    await_record("promo");
    ASSERT_TRUE(comes_to_answer(edge(), "banned", 410));
    for (const char* path : {"/kept", "/lost", "/promo"}) {
      ASSERT_EQ(edge().get(path).status, 302);
    }
    service().stop();
  }

  // An edge writes the right records back, and the next one must meet the wrong ones again.
  void expect_only_what_the_database_says() {
    const std::vector<std::string> codes{"banned", "promo"};
    std::vector<std::string> lost_records;
    lost_records.reserve(codes.size());
    for (const std::string& code : codes) {
      lost_records.push_back(redis().command({"GET", redis_key_of(code)}).text);
    }
    const auto expect_of_a_new_edge = [&](int promo_status) {
      for (std::size_t i = 0; i < codes.size(); ++i) {
        redis().command({"SET", redis_key_of(codes[i]), lost_records[i]});
      }
      const Edge started(connected(edge_options));
      EXPECT_EQ(started.get("/lost").status, 404);
      EXPECT_THAT(started.get("/banned"), Redirects("banned"));
      EXPECT_THAT(started.get("/kept"), Redirects("kept"));
      const Response promo = started.get("/promo");
      EXPECT_EQ(promo.status, promo_status);
      EXPECT_EQ(promo.location(), promo_status == 302 ? target_of("promo") : "");
    };
    expect_of_a_new_edge(404);
    EXPECT_TRUE(comes_to_answer(edge(), "lost", 404));

    const std::string file =
        files_.write("promo.csv", "code,url\npromo," + target_of("promo") + "\n");
    ASSERT_EQ(cli({"import", file}).status, 0);
    expect_of_a_new_edge(302);
    EXPECT_TRUE(eventually([&] { return edge().get("/promo").location() == target_of("promo"); }));
    EXPECT_THAT(edge().get("/banned"), Redirects("banned"));
  }

  void dump() {
    run_ok({find_postgres_program("pg_dump"), "--format=custom", "--file", files_.path("dump"),
            postgres().conninfo()});
  }

  void pg_restore(const Postgres& server, Arguments options) {
    options.insert(options.begin(), {find_postgres_program("pg_restore"), "--exit-on-error",
                                     "--dbname", server.conninfo(), files_.path("dump")});
    run_ok(options);
  }

  void move_name_to(const Postgres& server) {
    name_.cut();
    name_.point_to(server.port());
    name_.resume();
  }

 private:
  Relay name_;
  TempDir files_;
};

TEST_F(Restore, FromADumpEdgesSayOnlyWhatTheDatabaseSays) {
  create_what_the_backup_holds();
  dump();
  make_changes_to_lose();
  pg_restore(postgres(), {"--clean"});
  expect_only_what_the_database_says();
}

TEST_F(Restore, ToAPointInTimeEdgesSayOnlyWhatTheDatabaseSays) {
  if (tests_run_on_citus()) GTEST_SKIP() << "a coordinator's replica holds no links of its own";
  const auto backup = postgres().make_replica();
  backup->stop();
  create_what_the_backup_holds();
  postgres().sql("SELECT pg_create_restore_point('before')");
  make_changes_to_lose();
  postgres().stop();

  std::filesystem::rename(backup->directory().path("data/standby.signal"),
                          backup->directory().path("data/recovery.signal"));
  backup->directory().write("data/postgresql.auto.conf",
                            "recovery_target_name = 'before'\nrecovery_target_action = promote\n"
                            "restore_command = 'cp " +
                                postgres().directory().path("data/pg_wal/%f") + " %p'\n");
  backup->start();
  wait_until("recovery has ended",
             [&] { return backup->value("SELECT pg_is_in_recovery()") == "f"; });
  move_name_to(*backup);
  expect_only_what_the_database_says();
}

TEST_F(Restore, AFailoverThatLosesNothingKeepsTheZonesAndRedis) {
  const auto replica = postgres().make_replica();
  create_what_the_backup_holds();
  await_log(edge());
  ASSERT_THAT(edge().get("/kept"), Redirects("kept"));
  replica->catch_up_with(postgres());
  postgres().kill();
  replica->promote();
  move_name_to(*replica);

  const double applied = edge().metric("edgelink_log_changes_applied_total");
  replica->insert_link("after", target_of("after"));
  ASSERT_TRUE(
      eventually([&] { return edge().metric("edgelink_log_changes_applied_total") > applied; }));
  EXPECT_THAT(edge().get("/kept"), RedirectsFrom("shm", "kept"));
  EXPECT_EQ(edge().metric("edgelink_zone_resets_total"), 0);
  const Edge started(connected(edge_options));
  EXPECT_THAT(started.get("/banned"), RedirectsFrom("redis", "banned"));
}

TEST_F(Restore, AHalfRestoredDatabaseIsAnOutageAndTheServiceKeepsOut) {
  create_what_the_backup_holds();
  await_log(edge());
  dump();
  Postgres fresh({.migrated = false});
  pg_restore(fresh, {"--section=pre-data"});
  move_name_to(fresh);
  for (const std::string section : {"data", "post-data"}) {
    EXPECT_THAT(edge().get("/unknown-before-" + section), IsOutage());
    EXPECT_EQ(api().post("/api/links", {{"url", target_of("early")}}).status, 503);
    EXPECT_THAT(cli({"keys", "add", "early"}).err, HasSubstr("restore has not finished"));
    pg_restore(fresh, {"--section=" + section});
  }
  EXPECT_TRUE(comes_to_answer(edge(), "unknown", 404));
  EXPECT_TRUE(eventually([&] { return api().get("/api/links/kept").status == 200; }));
}

TEST_F(Restore, InPlaceUnderARunningServiceSucceeds) {
  create_what_the_backup_holds();
  dump();
  pg_restore(postgres(), {"--clean"});
  EXPECT_TRUE(eventually([&] {
    const int status = api().post("/api/links", {{"url", target_of("a")}}).status;
    EXPECT_NE(status, 500);
    return status == 201;
  }));
}

TEST_F(Restore, TheCounterDoesNotGiveOutLostCodesAgain) {
  service_options.settings = "[links]\ngenerator = 'counter'\ncounter_key = '0123456789abcdef'\n";
  const auto next_link = [&] { return cli({"create", target_of("a")}).out; };
  std::set<std::string> links{next_link()};
  dump();
  links.insert(next_link());
  pg_restore(postgres(), {"--clean"});
  links.insert(next_link());
  EXPECT_EQ(links.size(), 3);
}

TEST_F(Restore, ACopyOnTheSameRedisChangesNothingAndSaysWhy) {
  create_what_the_backup_holds();
  dump();
  api().del("/api/links/banned");
  ASSERT_TRUE(comes_to_answer(edge(), "banned", 410));

  Postgres copy({.migrated = false});
  pg_restore(copy, {});
  ServiceOptions its_service = connected(service_options);
  EdgeOptions its_edge = connected(edge_options);
  its_service.postgres = its_edge.postgres = copy.conninfo();
  Service staging(its_service);
  const Edge staging_edge(its_edge);
  ASSERT_EQ(staging.cli({"edit", "kept", "--url", target_of("staged")}).status, 0);
  wait_until("both say what is wrong", [&] {
    return staging.log().find("another running copy") != std::string::npos &&
           staging_edge.error_log().find("another running copy") != std::string::npos;
  });
  EXPECT_THAT(staging_edge.get("/banned"), Redirects("banned"));
  EXPECT_THAT(staging.cli({"doctor"}).out, HasSubstr("another running copy"));

  EXPECT_THAT(redis().command({"GET", redis_key_of("kept")}).text, HasSubstr(target_of("kept")));
  const Edge started(connected(edge_options));
  EXPECT_EQ(started.get("/banned").status, 410);
  EXPECT_THAT(started.get("/kept"), RedirectsFrom("redis", "kept"));
  EXPECT_TRUE(eventually([&] { return api().get("/api/links/kept/stats").json()["clicks"] == 1; }));
  EXPECT_EQ(api().get("/api/links/banned/stats").json()["clicks"], 0);
}

TEST_F(Restore, AnotherDatabaseIsRefusedAndItsNewEdgeBelievesNothing) {
  create_what_the_backup_holds();
  Postgres other;
  ServiceOptions its_service = connected(ServiceOptions{.serve = false});
  EdgeOptions its_edge = connected(edge_options);
  its_service.postgres = its_edge.postgres = other.conninfo();
  EXPECT_THAT(Service(its_service).cli({"doctor"}).out, HasSubstr("serves another database"));
  other.stop();
  postgres().stop();
  EXPECT_THAT(Edge(its_edge).get("/kept"), IsOutage());
  EXPECT_THAT(Edge(connected(edge_options)).get("/kept"), Redirects("kept"));
}

TEST_F(Restore, ManyRestartsLeaveAnEdgeItsZone) {
  add_link("kept");
  await_log(edge());
  ASSERT_THAT(edge().get("/kept"), Redirects("kept"));
  for (int restart = 0; restart < 20; ++restart) {
    postgres().sql("CLUSTER link_log_state USING link_log_state_pkey");  // begins a timeline
    add_link("link" + std::to_string(restart));
    await_log(edge());
  }
  EXPECT_EQ(postgres().number("SELECT cardinality(ancestors) FROM link_log_state"), 30);
  EXPECT_EQ(edge().metric("edgelink_zone_resets_total"), 0);
}

// The clock was a month ahead when the head was logged, so later seqs count up from it.
TEST_F(Restore, ALostAnswerIsRefusedEvenIfItsSeqIsUsedAgain) {
  postgres().sql(
      "INSERT INTO link_changes VALUES "
      "(extract(epoch FROM now() + interval '30 days') * 1000000, 'tick', '', '')");
  add_link("kept");
  dump();
  const std::int64_t lost = postgres().insert_link("lost", target_of("lost"));
  ASSERT_THAT(edge().get("/lost"), Redirects("lost"));
  await_record("lost");
  pg_restore(postgres(), {"--clean"});
  EXPECT_EQ(postgres().insert_link("after", target_of("after")), lost);
  EXPECT_TRUE(comes_to_answer(edge(), "lost", 404));
  EXPECT_THAT(edge().get("/after"), Redirects("after"));
  await_record("after");
  const Edge started(connected(edge_options));
  EXPECT_EQ(started.get("/lost").status, 404);
  EXPECT_THAT(started.get("/after"), RedirectsFrom("redis", "after"));
}

}  // namespace
}  // namespace edgelink::test
