#include "common/redis_keys.hpp"
#include "tests/system/purge/mock_cdn.hpp"
#include "tests/system/purge/purge_fixture.hpp"
#include "tools/process/host.hpp"

namespace edgelink::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class PurgedEdits : public PurgeTest {
 protected:
  void edit(const std::string& code, const Json& fields) {
    const Response response =
        api().request({.method = "PATCH", .path = "/api/links/" + code, .body = fields.dump()});
    ASSERT_EQ(response.status, 200) << response;
  }

  void wait_for_proof(const std::string& code) {
    edge();
    wait_until("the proof", [&] { return takedown(code)["complete"] == true; });
  }
};

TEST_F(PurgedEdits, OneThatChangesAnAnswerIsFollowedLikeATakedown) {
  MockCdn cdn("cloudfront");
  cdn.completes = false;
  use_cdns(cdn.settings());
  const std::string code = api().create(kPurgedTarget);
  edit(code, {{"title", "Only a title"}});
  wait_until_purged(1);
  EXPECT_EQ(cdn.purges_of(code), 0U);

  edit(code, {{"url", "https://example.com/moved"}});
  wait_until("both purges", [&] { return takedown(code)["cdns"][0]["state"] == "confirming"; });
  EXPECT_EQ(takedown(code)["complete"], false);
  EXPECT_EQ(takedown(code)["database"]["revision"], 3);
  const Outcome early = cli({"edit", code, "--title", "Again", "--wait", "--timeout", "100ms"});
  EXPECT_EQ(early.status, 1);
  EXPECT_THAT(early.err, HasSubstr("the link is changed, but not every layer"));
  cdn.completes = true;
  wait_for_proof(code);
  EXPECT_EQ(cdn.purges_of(code), 2U);
}

TEST_F(PurgedEdits, AnErasureLeavesNothingEvenIfAnEdgeWritesItsRecordLate) {
  const MockCdn cdn("fastly");
  use_cdns(cdn.settings());
  const std::string code = api().create(
      "https://example.com/private",
      Json::parse(
          R"({"rules": [{"when": {"os": ["ios"]}, "url": "https://example.com/private2"}]})"));
  const std::string key = redis_link_key({"", code});
  const auto record = [&] { return redis().command({"GET", key}).text; };
  wait_until("the record", [&] { return contains(record(), "private2"); });
  const std::string old_record = record();

  // The second write needs this row, so it comes after the late one.
  SqlSession holder(postgres().conninfo());
  wait_until("the cursor", [&] {
    return !holder.sql("SELECT FROM log_cursors WHERE consumer = 'redis erasures'").empty();
  });
  holder.sql("BEGIN; SELECT FROM log_cursors WHERE consumer = 'redis erasures' FOR UPDATE");
  ASSERT_EQ(api().post("/api/links/" + code + "/erase").status, 200);
  wait_until("the first write", [&] { return !contains(record(), "private"); });
  redis().command({"SET", key, old_record});
  holder.sql("ROLLBACK");
  EXPECT_TRUE(eventually([&] { return !contains(record(), "private"); }));

  wait_for_proof(code);
  EXPECT_EQ(cdn.purges_of(code), 2U);
  EXPECT_EQ(postgres().number("SELECT count(*) FROM purge_queue"), 0);
  EXPECT_THAT(run_ok({find_postgres_program("pg_dump"), "--data-only", postgres().conninfo()}),
              ::testing::AllOf(HasSubstr(code), Not(HasSubstr("/private"))));
}

TEST_F(PurgedEdits, ADomainAddedWhileTheServiceRunsIsPurgedAndDoctored) {
  const MockServer hook;
  const MockCdn cdn("bunny");
  use_cdns("webhook = '" + hook.url("/") + "'\n" + cdn.settings() + "domains = ['go.example']");
  service();
  EXPECT_THAT(cli({"doctor"}).out, HasSubstr("go.example, which is no short domain"));
  ASSERT_EQ(cli({"domains", "add", "https://go.example/r", "--ignore-case"}).status, 0);
  EXPECT_EQ(cli({"purge", "https://go.example/r/PROMO"}).status, 0);
  EXPECT_GE(cdn.purges_of("promo", "go.example"), 1U);
  EXPECT_THAT(hook.requests(), ::testing::Contains(::testing::Field(
                                   &Request::body, HasSubstr("https://go.example/r/promo"))));

  edge_options.server = "location /r/ { edgelink; }";
  const std::string report =
      cli({"doctor", edge().url() + "/r", "--domain", "go.example", "--wait", "1m"}).out;
  EXPECT_THAT(report, ::testing::AllOf(HasSubstr("it got 410"), Not(HasSubstr("no short domain"))));
}

}  // namespace
}  // namespace edgelink::test
