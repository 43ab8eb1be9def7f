// What only a real coordinator and its workers can show.

#include <algorithm>
#include <thread>

#include "tests/system/links/links_test.hpp"
#include "tools/process/host.hpp"

namespace edgelink::test {
namespace {

using ::testing::Not;

class Citus : public LinksTest {
 protected:
  void SetUp() override {
    if (!has_citus()) GTEST_SKIP() << "the Citus extension is not installed";
    postgres_options.citus = true;
    edge_options.http = "edgelink_cache_ttl 1h;";
  }

  static std::string target_of(const std::string& code) { return kTarget + code; }

  // Makes the links c1, c2 and so on, and returns their codes.
  std::vector<std::string> add_links(int count) {
    postgres().sql(
        "INSERT INTO links (code, url) SELECT 'c' || n, $1 || 'c' || n "
        "FROM generate_series(1, $2::integer) n",
        {kTarget, std::to_string(count)});
    std::vector<std::string> codes(count);
    std::ranges::generate(codes, [n = 0]() mutable { return "c" + std::to_string(++n); });
    return codes;
  }

  // Commits on this server then stop, after their record is written and before anybody can see it.
  static void hold_commits(Postgres& server, bool hold) {
    const std::string names = hold ? "absent" : "";
    server.sql("ALTER SYSTEM SET synchronous_standby_names = '" + names + "'");
    server.sql("SELECT pg_reload_conf()");
    // The checkpointer is the last to hear, and finishes a checkpoint only after it has.
    wait_until("the setting",
               [&] { return server.value("SHOW synchronous_standby_names") == names; });
    server.sql("CHECKPOINT");
  }

  static void wait_for_held_commit(Postgres& server, const std::string& statement) {
    wait_until("a commit to be held", [&] {
      return server.number(
                 "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND query ~ "
                 "$1",
                 {statement}) > 0;
    });
  }

  // Follows the links again and again while `work` runs, and returns the answers that were wrong.
  std::string wrong_answers_during(const std::vector<std::string>& codes,
                                   const std::function<void()>& work) {
    edge_options.http = "edgelink_cache_ttl 1ms; edgelink_cache_stale 0;";
    const Edge& visited = edge();
    std::string wrong;
    std::jthread visitor([&](const std::stop_token& stop) {
      for (std::size_t i = 0; !stop.stop_requested(); ++i) {
        const std::string& code = codes[i % codes.size()];
        const Response response = visited.get("/" + code);
        if (response.location() != target_of(code))
          wrong += code + ": " + std::to_string(response.status) + "; ";
      }
    });
    work();
    visitor = {};
    return wrong;
  }
};

TEST_F(Citus, DistributingSaysWhatIsMissingAndThenMovesALiveDatabase) {
  postgres_options.migrated = false;
  ASSERT_EQ(cli({"migrate", "--edge-role", "edge"}).status, 0);
  const std::vector<std::string> codes = add_links(500);
  postgres().sql("CREATE EXTENSION citus");
  EXPECT_THAT(cli({"migrate", "--distribute"}).err, HasSubstr("has no workers"));
  postgres().become_coordinator();
  postgres().add_worker();
  postgres().add_worker().stop();
  EXPECT_THAT(cli({"migrate", "--distribute"}).err,
              HasSubstr("cannot connect to the Citus worker"));
  postgres().worker(1).start();

  edge_options.postgres = postgres().conninfo("edge");
  EXPECT_EQ(
      wrong_answers_during(
          codes,
          [&] {
            // The first run is stopped at the third table.
            SqlSession holder(postgres().conninfo());
            holder.sql("BEGIN; LOCK click_totals");
            const auto first = std::make_unique<Process>(
                Arguments{program_path(), "migrate", "--distribute"},
                ProcessOptions{.environment = {{"EDGELINK_POSTGRES", postgres().conninfo()}}});
            wait_until("two tables", [&] { return contains(first->out(), "link_history"); });
            first->kill();
            holder.sql("COMMIT");
            EXPECT_THAT(cli({"doctor"}).out, HasSubstr("Not yet distributed: click_totals"));
            const Outcome second = cli({"migrate", "--distribute"});
            EXPECT_THAT(second.out, HasSubstr("Distributed click_totals")) << second.err;
            EXPECT_THAT(second.out, Not(HasSubstr("Distributed links")));
          }),
      "");
  EXPECT_THAT(cli({"migrate", "--distribute"}).out, Not(HasSubstr("Distributed ")));
  EXPECT_EQ(link_count(), 500);
  EXPECT_EQ(postgres().number("SELECT pg_relation_size('links')"), 0) << "a copy was left behind";
  EXPECT_EQ(api().del("/api/links/c1").status, 204);
  EXPECT_TRUE(eventually([&] { return edge().get("/c1").status == 410; }));
}

// The coordinator has committed, and the worker has only prepared.
TEST_F(Citus, AChangeIsNotLoggedBeforeItsWorkerHasCommitted) {
  postgres_options.settings = "citus.recover_2pc_interval = -1";
  postgres().insert_link("promo", kTarget);
  Postgres& worker = postgres().worker_of("promo");
  ASSERT_EQ(cli({"list"}).status, 0);
  hold_commits(postgres(), true);
  auto disabling = std::async(std::launch::async, [&] { return cli({"disable", "promo"}); });
  wait_for_held_commit(postgres(), "^COMMIT");
  worker.kill();
  worker.start();
  hold_commits(postgres(), false);
  EXPECT_THAT(disabling.get().err, HasSubstr("has not confirmed a change"));

  EXPECT_TRUE(eventually([&] { return service().metric("edgelink_outbox_changes") == 1; }));
  EXPECT_EQ(postgres().number("SELECT count(*) FROM link_changes WHERE kind = 'disable'"), 0);
  EXPECT_EQ(edge().get("/promo").status, 302);
  SqlSession(postgres().conninfo()).sql("SELECT recover_prepared_transactions()");
  EXPECT_TRUE(eventually([&] { return edge().get("/promo").status == 410; }));
}

// The worker has done its part, and the coordinator dies before its own commit.
TEST_F(Citus, ALinkAndItsIdempotencyKeyAreOneCommitEvenOnOneShard) {
  Postgres& worker = postgres().worker_of("promo");
  const Request create =
      create_request({{"url", kTarget}, {"alias", "promo"}}, {{"Idempotency-Key", "1"}});
  const ApiClient client = api();
  hold_commits(worker, true);
  auto creating = std::async(std::launch::async, [&] { return client.request(create); });
  wait_for_held_commit(worker, "^PREPARE TRANSACTION");
  postgres().kill();
  EXPECT_EQ(creating.get().status, 503);
  hold_commits(worker, false);
  postgres().start();
  wait_until("the rollback",
             [&] { return worker.number("SELECT count(*) FROM pg_prepared_xacts") == 0; });
  EXPECT_EQ(link_count(), 0);
  EXPECT_TRUE(eventually([&] { return client.request(create).status == 201; }));
  EXPECT_EQ(link_count(), 1);
}

TEST_F(Citus, AWorkerThatIsDownCostsOnlyItsOwnUncachedCodes) {
  edge_options.http += "edgelink_postgres_timeout 1s; edgelink_timeout 3s;";
  std::vector<std::string> codes = add_links(60);
  Postgres& down = postgres().worker_of("c1");
  ASSERT_EQ(edge().get("/c1").status, 302);
  const ApiClient client = api();
  for (const bool freezes : {false, true}) {
    SCOPED_TRACE(freezes ? "frozen" : "killed");
    std::vector<std::string> asked(codes.begin() + (freezes ? 30 : 1),
                                   codes.begin() + (freezes ? 60 : 30));
    std::vector<std::string> paths;
    for (std::size_t i = 0, links = asked.size(); i < 2 * links; ++i) {
      if (i >= links) asked.push_back("no-" + asked[i - links]);
      paths.push_back("/" + asked[i]);
    }
    freezes ? down.freeze() : down.kill();
    const std::vector<Response> responses = edge().get_all(paths);
    std::string healthy;
    for (std::size_t i = 0; i < asked.size(); ++i) {
      const bool is_link = !asked[i].starts_with("no-");
      const bool is_down = &postgres().worker_of(asked[i]) == &down;
      EXPECT_EQ(responses[i].status, is_down ? 503 : is_link ? 302 : 404) << asked[i];
      if (is_link && !is_down) healthy = asked[i];
    }
    EXPECT_EQ(edge().get("/c1").status, 302);
    EXPECT_EQ(client.patch("/api/links/c1", {{"title", "New"}}).status, 503);
    const Json edit{{"url", kTarget}, {"tags", {"new"}}, {"owner", "ads"}};
    EXPECT_EQ(client.patch("/api/links/" + healthy, edit).status, 200);
    EXPECT_EQ(client.del("/api/links/" + healthy).status, 204);
    EXPECT_TRUE(eventually([&] { return edge().get("/" + healthy).status == 410; }));
    EXPECT_THAT(service().cli({"doctor"}).out,
                HasSubstr(std::to_string(down.port()) + " does not answer"));
    freezes ? down.thaw() : down.start();
  }
  for (const std::string& code : codes) {
    EXPECT_TRUE(eventually([&] { return edge().get("/" + code).status != 503; })) << code;
  }
}

TEST_F(Citus, AddingAWorkerUnderLoadGivesNoWrongAnswer) {
  const std::vector<std::string> codes = add_links(2000);
  const ApiClient client = api();
  std::vector<std::string> made;
  std::vector<std::string> disabled;
  EXPECT_EQ(
      wrong_answers_during(
          codes,
          [&] {
            std::jthread writer([&](const std::stop_token& stop) {
              while (!stop.stop_requested()) {
                const Response created = client.post("/api/links", {{"url", kTarget}});
                if (created.status != 201) continue;
                const std::string code = code_of(created);
                if (made.size() <= disabled.size()) {
                  made.push_back(code);
                } else if (client.del("/api/links/" + code).status == 204) {
                  disabled.push_back(code);
                }
              }
            });
            postgres().add_worker();
            postgres().sql("SELECT rebalance_table_shards(rebalance_strategy => 'by_shard_count')");
          }),
      "");
  EXPECT_EQ(postgres().number("SELECT count(DISTINCT nodeport) FROM citus_shards "
                              "WHERE table_name = 'links'::regclass"),
            3);
  EXPECT_FALSE(disabled.empty());
  for (const std::string& code : made) {
    EXPECT_EQ(edge().get("/" + code).status, 302) << code;
  }
  for (const std::string& code : disabled) {
    EXPECT_EQ(edge().get("/" + code).status, 410) << code;
  }
}

TEST_F(Citus, ADumpLoadsIntoANewClusterAndIsDistributedAgain) {
  add_links(100);
  const TempDir files;
  run_ok({find_postgres_program("pg_dump"), "--format=custom", "--file", files.path("dump"),
          postgres().conninfo()});
  Postgres fresh({.migrated = false, .citus = true});
  fresh.become_coordinator();
  fresh.add_worker();
  run_ok({find_postgres_program("pg_restore"), "--exit-on-error", "--dbname", fresh.conninfo(),
          files.path("dump")});
  edge_options.postgres = service_options.postgres = fresh.conninfo();
  EXPECT_EQ(edge().get("/c1").location(), target_of("c1"));

  run_ok({program_path(), "migrate", "--distribute"},
         {.environment = {{"EDGELINK_POSTGRES", fresh.conninfo()}}});
  EXPECT_EQ(fresh.number("SELECT count(*) FROM links"), 100);
  const std::string tables = "SELECT logicalrelid::text FROM pg_dist_partition ORDER BY 1";
  EXPECT_EQ(fresh.sql(tables), postgres().sql(tables));
  EXPECT_EQ(api().del("/api/links/c1").status, 204);
  EXPECT_TRUE(eventually([&] { return edge().get("/c1").status == 410; }));
}

// Two migrations are taken back by hand, so that they can be applied to the shards.
TEST_F(Citus, ALaterMigrationReachesTheShardsAndKeepsTheFunctionsForCitus) {
  add_links(10);
  postgres().sql("ALTER TABLE links DROP imported");
  postgres().sql("DROP FUNCTION link_code_page");
  postgres().sql("DELETE FROM schema_migrations WHERE name ~ 'imported_links|known_codes'");
  const Outcome outcome = cli({"migrate"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(postgres().number("SELECT count(*) FROM links WHERE NOT imported"), 10);
  EXPECT_THAT(postgres().value("SELECT next FROM link_code_page('', 100)"), HasSubstr(" -"));
  EXPECT_THAT(cli({"doctor"}).out, Not(HasSubstr("is missing")));
}

}  // namespace
}  // namespace edgelink::test
