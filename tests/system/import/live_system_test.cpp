#include "tests/system/import/import_test.hpp"

namespace edgelink::test {
namespace {

class ImportWhileServing : public ImportTest {
 protected:
  // An import stops inside the batch that has this code, until the session ends its transaction.
  SqlSession hold_code(const std::string& code) {
    SqlSession session(postgres().conninfo());
    session.sql("BEGIN; INSERT INTO links (code, url) VALUES ('" + code +
                "', 'https://held.example/')");
    return session;
  }

  std::unique_ptr<Process> start_held_import(const std::string& path) {
    auto import = service().start_cli({"import", path});
    wait_until("the import waits", [&] { return postgres().lock_waiters() == 1; });
    return import;
  }

  const std::string big_file = files.write("links.csv", "code,url\n" + numbered_rows(0, 5000));
};

TEST_F(ImportWhileServing, AKilledImportIsSimplyRunAgain) {
  publish_domains();  // which is logged as an import too
  const std::string head = postgres().value("SELECT seq FROM link_log_head");
  SqlSession session = hold_code("n2500");
  start_held_import(big_file)->kill();
  session.sql("ROLLBACK");
  EXPECT_GT(link_count(), 0);
  EXPECT_LT(link_count(), 5000);

  EXPECT_EQ(cli({"import", big_file}).status, 0);
  EXPECT_EQ(link_count(), 5000);
  EXPECT_EQ(
      postgres().number(
          "SELECT count(DISTINCT xmin::text) FROM link_changes WHERE kind = 'import' AND seq > $1",
          {head}),
      3);
}

TEST_F(ImportWhileServing, CreatesAndTakedownsDoNotWaitForABatch) {
  SqlSession session = hold_code("n2500");
  const auto import = start_held_import(big_file);
  EXPECT_EQ(api().post("/api/links", {{"url", "https://example.com/new"}}).status, 201);
  EXPECT_EQ(api().del("/api/links/n7").status, 204);

  // The code goes to whoever commits first, and only that row is lost.
  session.sql("COMMIT");
  const Outcome outcome = import->wait();
  EXPECT_EQ(outcome.status, kRejected);
  EXPECT_TRUE(contains(outcome.out, "4,999 imported, 0 already there, 1 rejected")) << outcome.out;
}

TEST_F(ImportWhileServing, ASuspendedImportHoldsNoLockOnTheLogAndGoesOnLater) {
  if (tests_run_on_citus()) GTEST_SKIP() << "there, a batch commits before it takes the log's lock";
  const std::string code = api().create("https://example.com/");
  const auto sessions = [&](const std::string& condition) {
    return postgres().number("SELECT count(*) FROM pg_stat_activity WHERE " + condition);
  };
  // Suspended in the middle of a batch, for so long that the server ends its session.
  SqlSession session = hold_code("n10");
  const auto import = start_held_import(big_file);
  import->freeze();
  EXPECT_EQ(api().del("/api/links/" + code).status, 204);
  // The wait below could mistake a dying session for the next, so this waits until it is gone.
  postgres().sql(
      "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE query LIKE 'COPY%'");
  session.sql("ROLLBACK");

  // Suspended at the worst moment: it is the next to get the log's lock. The service is stopped,
  // because it ends a session that keeps that lock, as this one does until the import is ready.
  service().stop();
  session.sql("BEGIN; SELECT FROM link_log_state FOR UPDATE");
  import->thaw();
  wait_until("the import waits for the log", [&] {
    return sessions(
               "wait_event_type = 'Lock' AND pid IN (SELECT pid FROM pg_locks "
               "WHERE relation = 'links'::regclass AND mode = 'RowExclusiveLock')") == 1;
  });
  import->freeze();
  session.sql("COMMIT");
  EXPECT_TRUE(eventually([&] { return link_count() == 2001; })) << "its batch commits without it";
  service().start();
  EXPECT_EQ(api().post("/api/links", {{"url", "https://example.com/new"}}).status, 201);

  import->thaw();
  EXPECT_TRUE(contains(import->wait().out, "5,000 imported"));
}

TEST_F(ImportWhileServing, TwoImportsOfOneFileMakeEachLinkOnce) {
  const auto first = service().start_cli({"import", big_file, "--json"});
  const Outcome second = cli({"import", big_file, "--json"});
  EXPECT_EQ(second.status, 0) << second.err;
  EXPECT_EQ(Json::parse(first->wait().out)["imported"].get<int>() +
                Json::parse(second.out)["imported"].get<int>(),
            5000);
}

TEST_F(ImportWhileServing, LinksRedirectEvenWhereA404WasCached) {
  edge_options.location = "edgelink_cache_negative_ttl 1h;";
  ASSERT_TRUE(eventually([&] { return edge().get("/docs/caf%C3%A9").source() == "shm"; }));
  EXPECT_EQ(edge().get("/docs/caf%C3%A9").status, 404);

  import_text(
      "code,url,expires,clicks\ndocs/café,https://example.com/,,41\n"
      "past,https://example.com/,2020-01-01,0\n");
  ASSERT_TRUE(eventually([&] { return edge().get("/docs/caf%C3%A9").status == 302; }));
  EXPECT_EQ(edge().get("/docs/caf%C3%A9").location(), "https://example.com/");
  EXPECT_EQ(edge().get("/past").status, 410);
  EXPECT_EQ(api().get("/api/links/docs%2Fcaf%C3%A9/stats").json()["clicks"], 41);
}

TEST_F(ImportWhileServing, WorksThroughPgBouncer) {
  const PgBouncer bouncer(postgres());
  service_options.postgres = bouncer.conninfo();
  for (int run = 0; run < 2; ++run) {
    EXPECT_EQ(import_text("code,url\na,https://example.com/\n", {"--dry-run"}).status, 0);
  }
  EXPECT_EQ(import_text("code,url\na,https://example.com/\n").status, 0);
  EXPECT_EQ(lines_of(cli({"export"}).out).size(), 2U);
}

}  // namespace
}  // namespace edgelink::test
