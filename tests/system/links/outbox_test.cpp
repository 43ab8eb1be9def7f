// The commit protocol of a distributed database, which plain PostgreSQL can run too.

#include "tests/system/links/links_test.hpp"

namespace edgelink::test {
namespace {

class Outbox : public LinksTest {
 protected:
  Outbox() {
    postgres_options.citus = false;
    postgres().sql("UPDATE link_log_state SET uses_outbox = true");
  }

  std::string logged(const std::string& code) {
    return postgres().value(
        "SELECT string_agg(kind::text, ' ' ORDER BY seq) FROM link_changes "
        "WHERE $1 = ANY (string_to_array(code, ' '))",
        {code});
  }

  std::int64_t waiting() { return postgres().number("SELECT count(*) FROM link_outbox"); }

  // Changes then ask for a revision that no link has, as if their worker had yet to commit.
  void hide_rows() {
    postgres().sql(R"(
        CREATE FUNCTION hide_row() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN NEW.revision := NEW.revision + 100; RETURN NEW; END';
        CREATE TRIGGER hide_row BEFORE INSERT ON link_outbox FOR EACH ROW EXECUTE FUNCTION hide_row())");
  }

  void show_rows() {
    postgres().sql(
        "DROP FUNCTION hide_row CASCADE; UPDATE link_outbox SET revision = revision - 100");
  }
};

TEST_F(Outbox, EveryWriteIsLoggedBeforeItIsAcknowledged) {
  api().create(kTarget, {{"alias", "promo"}});
  EXPECT_EQ(logged("promo"), "alias");
  api().patch("/api/links/promo", {{"url", "https://example.com/new"}});
  EXPECT_EQ(logged("promo"), "alias edit");
  api().del("/api/links/promo");
  EXPECT_EQ(logged("promo"), "alias edit disable");
  api().post("/api/links/promo/erase");
  EXPECT_EQ(logged("promo"), "alias edit disable disable");
  service().stop();
  EXPECT_EQ(service().cli({"import", "-"}, "code,url\nmenu,https://example.com/\n").status, 0);
  EXPECT_EQ(logged("menu"), "import");
  EXPECT_EQ(waiting(), 0);
  EXPECT_EQ(postgres().number("SELECT last_value FROM link_outbox_id_seq"), 5);
}

TEST_F(Outbox, NeitherAWriteNorItsRetryIsAcknowledgedUntilItsRowCanBeRead) {
  api().create(kTarget, {{"alias", "old"}});
  api().create(kTarget, {{"alias", "moved"}});
  hide_rows();
  const std::vector<Request> writes{
      {.method = "DELETE", .path = "/api/links/old"},
      {.method = "PATCH",
       .path = "/api/links/moved",
       .body = R"({"url": "https://example.com/b"})"},
      create_request({{"url", kTarget}, {"alias", "keyed"}}, {{"Idempotency-Key", "1"}}),
      create_request({{"url", "https://example.com/c"}, {"alias", "reused"}, {"reuse", true}})};
  for (int attempt = 0; attempt < 2; ++attempt) {
    for (const Response& response : api().request_all(writes)) {
      EXPECT_EQ(response.status, 503) << response;
    }
  }
  EXPECT_EQ(logged("old") + logged("moved") + logged("keyed") + logged("reused"), "aliasalias");
  EXPECT_TRUE(eventually([&] { return service().metric("edgelink_outbox_changes") == 4; }));

  show_rows();
  for (const Response& response : api().request_all(writes)) {
    EXPECT_LT(response.status, 300) << response;
  }
  EXPECT_EQ(logged("old"), "alias disable");
  EXPECT_EQ(logged("moved"), "alias edit");
  EXPECT_EQ(logged("keyed"), "alias");
  EXPECT_EQ(logged("reused"), "alias");
  EXPECT_EQ(link_count(), 4);
}

TEST_F(Outbox, TheServiceLogsWhatAKilledWriterLeft) {
  postgres().insert_link("promo", kTarget);
  ASSERT_EQ(edge().get("/promo").status, 302);
  hide_rows();
  EXPECT_THAT(cli({"disable", "promo"}).err, HasSubstr("has not confirmed a change"));
  show_rows();
  EXPECT_EQ(logged("promo"), "alias");
  service();
  EXPECT_TRUE(eventually([&] { return edge().get("/promo").status == 410; }));
  EXPECT_EQ(waiting(), 0);
}

TEST_F(Outbox, AChangeIsGivenUpOnlyAfterAnHourOfAnswersWithoutItsRow) {
  postgres().sql(R"(
      INSERT INTO link_outbox (kind, domain, code, revision, queued_at, misses)
      VALUES ('alias', '', 'lost', 1, now(), 3600), ('alias', '', 'late', 1, now() - interval '1 day', 0))");
  service();
  EXPECT_TRUE(eventually([&] { return contains(cli({"doctor"}).out, "has lost writes"); }));
  EXPECT_EQ(logged("lost"), "alias");
  EXPECT_EQ(logged("late"), "");
}

TEST_F(Outbox, AStuckChangeFailsNoOtherLinksRetry) {
  const Request create = create_request({{"url", kTarget}}, {{"Idempotency-Key", "1"}});
  ASSERT_EQ(api().request(create).status, 201);
  postgres().sql(
      "INSERT INTO link_outbox (kind, domain, code, revision) VALUES ('alias', '', 'stuck', 1)");
  EXPECT_EQ(api().request(create).status, 201);
}

TEST_F(Outbox, ARepeatedCommandLogsWhatItsFirstRunLeft) {
  const std::string file = "code,url\nmenu,https://bad.example/\n";
  for (const Arguments& command : {Arguments{"import", "-"}, {"block", "host", "bad.example"}}) {
    hide_rows();
    EXPECT_THAT(cli(command, file).err, HasSubstr("has not confirmed a change"));
    show_rows();
    EXPECT_EQ(cli(command, file).status, 0);
    EXPECT_EQ(waiting(), 0);
  }
  EXPECT_EQ(logged("menu"), "import disable");
}

TEST_F(LinksTest, DistributingWithoutCitusSaysSoAndChangesNothing) {
  postgres_options = {.migrated = false, .citus = false};
  const Outcome outcome = cli({"migrate", "--distribute"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("lacks the Citus extension"));
  EXPECT_EQ(postgres().value("SELECT to_regclass('links')"), "");
}

}  // namespace
}  // namespace edgelink::test
