#include <string>

#include "tests/system/abuse/abuse_test.hpp"

namespace edgelink::test {
namespace {

using ::testing::HasSubstr;
using Blocking = AbuseTest;

TEST_F(Blocking, AHostIsPreviewedBlockedListedAndLifted) {
  const std::string code = api().create("http://bad.example.:8080/");
  insert_old_links("sub", 2100, "'https://h' || i % 3 || '.bad.example/'");
  for (const char* other : {"notbad.example", "not-bad.example", "bad.example.org", "example"}) {
    insert_old_links(other, 1, std::string("'https://") + other + "/bad.example'");
  }
  postgres().disable_link("sub1");
  EXPECT_EQ(edge().get("/" + code).status, 302);

  const Outcome preview = cli({"block", "host", "BAD.example", "--dry-run"});
  EXPECT_THAT(preview.out, HasSubstr("https://s.example/" + code));
  EXPECT_THAT(preview.out, HasSubstr("Would block host bad.example and disable 2100 links"));
  EXPECT_EQ(disabled_count(), 1);
  EXPECT_EQ(cli({"block", "list", "--json"}).out, "[]\n");

  EXPECT_EQ(cli({"block", "host", "BAD.example", "--reason", "phishing"}).out,
            "Blocked host bad.example and disabled 2100 links.\n");
  EXPECT_EQ(disabled_count(), 2101);
  EXPECT_TRUE(eventually([&] { return edge().get("/" + code).status == 410; }));
  EXPECT_EQ(api().get("/api/links/" + code).json()["disabled_reason"], "phishing");
  EXPECT_THAT(cli({"block", "list"}).out, HasSubstr("phishing"));
  EXPECT_NE(
      cli({"import", files.write("links.csv", "code,url\nnew,https://bad.example/\n")}).status, 0);
  service().restart();
  EXPECT_THAT(try_create("https://x.bad.example/").body, HasSubstr("blocked host, bad.example"));

  EXPECT_THAT(cli({"block", "lift", "host", "bad.example", "--restore"}).out,
              HasSubstr("restored 2100 links"));
  EXPECT_EQ(disabled_count(), 1);
  EXPECT_TRUE(eventually([&] { return edge().get("/" + code).status == 302; }));
  EXPECT_TRUE(eventually([&] { return try_create("https://bad.example/").status == 201; }));
  EXPECT_THAT(cli({"block", "lift", "host", "bad.example"}).err, HasSubstr("is not blocked"));
}

TEST_F(Blocking, AnOwnerLosesItsLinksAndCannotMakeMore) {
  const PgBouncer pooler(postgres());
  service_options.postgres = pooler.conninfo();
  const ApiClient ads = service().api(service().add_key("ads"));
  const std::string others = api().create("https://example.com/");
  insert_old_links("ads", 1500, "'https://example.com/'");
  insert_old_links("worse", 1, "'https://bad.example/'");

  EXPECT_EQ(Json::parse(cli({"block", "owner", "ads", "--json"}).out)["links"], 1501);
  EXPECT_EQ(disabled_by(others), "");
  ASSERT_TRUE(eventually(
      [&] { return ads.post("/api/links", {{"url", "https://example.com/"}}).status == 403; }));

  postgres().sql(
      "INSERT INTO blocks (kind, subject, reason, blocked_by) VALUES ('host', 'bad.example', '', "
      "'')");
  EXPECT_THAT(cli({"block", "lift", "owner", "ads", "--restore"}).out,
              HasSubstr("keeps 1 link disabled"));
  EXPECT_EQ(disabled_by("ann1500"), "");
  EXPECT_EQ(disabled_by("worse1"), "block:owner:ads");
}

TEST_F(Blocking, ALinkDisabledDuringABlockOutlastsIt) {
  const ApiClient ads = service().api(service().add_key("ads"));
  insert_old_links("a", 2, "'https://example.com/'");
  ASSERT_EQ(cli({"block", "owner", "ads"}).status, 0);
  ASSERT_TRUE(eventually(
      [&] { return ads.post("/api/links", {{"url", "https://s.example/"}}).status == 403; }));
  EXPECT_EQ(api().post("/api/links/a2/restore", Json::object()).status, 403);
  EXPECT_EQ(ads.request({.method = "DELETE", .path = "/api/links/a1"}).status, 204);

  ASSERT_EQ(cli({"block", "lift", "owner", "ads", "--restore"}).status, 0);
  EXPECT_EQ(disabled_by("a1"), "ads");
  EXPECT_EQ(disabled_by("a2"), "");
}

TEST_F(Blocking, TheServiceFinishesAnInterruptedBlock) {
  insert_old_links("a", 3, "'https://[2001:db8::1]:81/'");
  postgres().sql(
      "INSERT INTO blocks (kind, subject, reason, blocked_by, sweep_at) VALUES ('host', "
      "'[2001:db8::1]', '', '', now())");
  service();
  ASSERT_TRUE(
      eventually([&] { return postgres().number("SELECT count(sweep_at) FROM blocks") == 0; }));
  EXPECT_EQ(disabled_count(), 3);
}

TEST_F(Blocking, ASlipOfTheHandBlocksNothing) {
  for (const char* host : {"com", "https://example.com/page", "", ".", "a b.example"}) {
    EXPECT_EQ(cli({"block", "host", host}).status, 2) << host;
  }
  for (const char* owner : {"*", "ads ", "ads\r"}) {
    EXPECT_NE(cli({"block", "owner", owner}).status, 0) << owner;
  }
  EXPECT_EQ(postgres().number("SELECT count(*) FROM blocks"), 0);
}

}  // namespace
}  // namespace edgelink::test
