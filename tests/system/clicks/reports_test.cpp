#include <future>
#include <string>
#include <vector>

#include "tests/system/clicks/reports_fixture.hpp"

namespace edgelink::test {
namespace {

using testing::HasSubstr;

TEST_F(Reports, SumATagADomainOrAnOwnerForThoseWhoMaySeeThem) {
  count_campaign();
  const ApiClient ads = service().api(service().add_key("ads"));
  const Json sms = ads.get("/api/stats?tag=sms").json();
  EXPECT_EQ(sms["clicks"], 321);
  EXPECT_EQ(sms["bots"], 9);
  EXPECT_EQ(listed(sms["countries"]), "IN=321");
  EXPECT_EQ(ads.get("/api/stats?interval=minute").json()["clicks"], 321);
  EXPECT_EQ(ads.get("/api/stats?domain=s.example").json()["clicks"], 21);
  EXPECT_EQ(ads.get("/api/stats?tag=spring&domain=b.example").json()["clicks"], 0);
  EXPECT_EQ(get("/api/stats?tag=sms&owner=*")["clicks"], 4321);
  EXPECT_THAT(ads.get("/api/stats?tag=sms&format=csv").body, HasSubstr("owner ads\",321,9"));
  for (const std::string path : {"/api/stats", "/api/stats/top", "/api/tags"}) {
    EXPECT_EQ(ads.get(path + "?owner=blog").status, 403);
    EXPECT_EQ(ads.get(path + "?owner=*").status, 403);
  }
  EXPECT_THAT(cli({"stats", "--tag", "sms"}).out, HasSubstr("tag sms\nClicks: 4,321   Bots: 9"));
  EXPECT_EQ(Json::parse(cli({"stats", "--owner", "blog", "--json"}).out)["clicks"], 4000);
  EXPECT_EQ(cli({"stats", "a", "--tag", "sms"}).status, 2);
}

TEST_F(Reports, KeepAClickWithTheTagsThatItsLinkHadThen) {
  count({at("now", 1)});
  edit("a", {{"tags", {"autumn"}}});
  count({at("now", 10), at("now", 300, {"b.example", "a"})});
  EXPECT_EQ(get("/api/stats?owner=ads&tag=spring")["clicks"], 1);
  EXPECT_EQ(get("/api/stats?owner=ads&tag=autumn")["clicks"], 10);
  EXPECT_EQ(listed(get("/api/tags?owner=ads")["tags"], "tag"), "=1+1=0 autumn=11 sms=300");

  edit("a", {{"tags", nullptr}});
  count({at("now", 4000)});
  EXPECT_EQ(get("/api/stats?owner=ads&tag=autumn")["clicks"], 10);
  EXPECT_EQ(get("/api/stats?owner=ads")["clicks"], 4311);
}

TEST_F(Reports, CountLaterClicksForANewOwnerAndForTheMostTags) {
  postgres().sql(
      "UPDATE links SET tags = ARRAY(SELECT repeat(md5(n::text), 3) "
      "FROM generate_series(1, 31) AS n) || '{last}' WHERE code = 'b'");
  count({at("now", 1), at("now", 20, {"", "b"})});
  ASSERT_EQ(api().post("/api/transfers", {{"from", "ads"}, {"to", "sales"}}).status, 200);
  edit("a", {{"owner", "pr"}});
  count({at("now", 300), at("now", 4000, {"", "b"}), at("now", 50'000, {"", "idle"})});
  EXPECT_EQ(get("/api/stats?owner=ads")["clicks"], 21);
  EXPECT_EQ(get("/api/stats?owner=pr&tag=sms")["clicks"], 300);
  EXPECT_EQ(get("/api/stats?owner=sales")["clicks"], 54'000);
  EXPECT_EQ(get("/api/stats?owner=*&tag=last")["clicks"], 4020);
  EXPECT_TRUE(eventually(
      [&] { return listed(get("/api/stats/top?owner=pr")["links"], "code") == "a=301"; }));
}

TEST_F(Reports, AnErasureDoesNotWaitForCounting) {
  count({at("now", 1)});
  SqlSession blocker(postgres().conninfo());
  blocker.sql("BEGIN; SELECT FROM click_totals WHERE code = 'a' FOR UPDATE");
  edit("a", {{"tags", {"ana"}}});
  send(batch({at("now", 1)}));
  wait_until("a blocked round", [&] { return postgres().lock_waiters() > 0; });
  EXPECT_EQ(api().post("/api/links/a/erase", Json::object()).status / 100, 2);
  blocker.sql("COMMIT");
  drain();
  EXPECT_EQ(total("a"), 2);
}

TEST_F(Reports, MoveARenamedTagsClicksToItsNewName) {
  count({at("now", 1)});
  const Response renamed = fetch(
      service().url(),
      {.method = "PUT",
       .path = "/rest/v3/tags",
       .headers = {{"X-Api-Key", service().add_key("ads")}, {"Content-Type", "application/json"}},
       .body = R"({"oldName": "spring", "newName": "may"})"});
  ASSERT_EQ(renamed.status, 204) << renamed;
  count({at("now", 20)});
  const auto may = [&](const std::string& query) {
    return get("/api/stats?owner=ads&tag=may" + query);
  };
  EXPECT_TRUE(eventually([&] { return may("")["clicks"] == 21; }));
  EXPECT_EQ(listed(may("")["referrers"]), "t.co=21");
  EXPECT_EQ(may("&interval=minute")["clicks"], 21);
  EXPECT_EQ(get("/api/stats?owner=ads&tag=spring")["clicks"], 0);
}

TEST_F(Reports, KeepATagsClicksWhenOneLinkIsErasedAndTheTagRenamedAtOnce) {
  count({at("now", 1)});
  postgres().sql("UPDATE links SET tags = '{spring}' WHERE code = 'b'");
  service().stop();
  ASSERT_EQ(cli({"erase", "b"}).status, 0);
  // More events come between the two than the job takes at once.
  postgres().sql(R"(INSERT INTO links (code, url, owner)
                    SELECT n, 'https://example.com/', 'old' FROM generate_series(1, 2001) AS n)");
  ASSERT_EQ(cli({"transfer", "old", "new"}).status, 0);
  ASSERT_EQ(cli({"rename-tag", "spring", "may"}).status, 0);
  service().start();
  wait_until("the job", [&] { return postgres().number("SELECT count(*) FROM link_events") == 0; });
  EXPECT_EQ(get("/api/stats?owner=ads&tag=may")["clicks"], 1);
}

TEST_F(Reports, KeepATagsClicksWhenARenameBeginsBeforeAnErasureAndCommitsAfterIt) {
  count({at("now", 1)});
  postgres().sql("UPDATE links SET tags = '{spring}' WHERE code = 'b'");
  SqlSession pause(postgres().conninfo());
  pause.sql("BEGIN; LOCK click_progress");
  SqlSession rename(postgres().conninfo());
  rename.sql(R"(BEGIN; INSERT INTO link_events (kind, domain, owner, tag, new_tag)
                       VALUES ('rename', '', 'ads', 'spring', 'may'))");
  ASSERT_EQ(cli({"erase", "b"}).status, 0);
  rename.sql("LOCK links; UPDATE links SET tags = '{may}' WHERE (domain, code) = ('', 'a')");
  pause.sql("COMMIT");
  wait_until("the job has read the erasure alone", [&] {
    return postgres().number(
               "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND "
               "query ~ 'erased_at IS NULL$'") > 0;
  });
  rename.sql("COMMIT");
  wait_until("the job", [&] { return postgres().number("SELECT count(*) FROM link_events") == 0; });
  EXPECT_EQ(get("/api/stats?owner=ads&tag=may")["clicks"], 1);
}

TEST_F(Reports, ShowAKeyOnlyItsDomains) {
  count_campaign();
  const ApiClient limited = service().api(service().add_key("ads", {"--domain", "b.example"}));
  EXPECT_EQ(limited.get("/api/stats").json()["clicks"], 300);
  EXPECT_EQ(listed(limited.get("/api/stats/top").json()["links"], "code"), "a=300");
  EXPECT_EQ(listed(limited.get("/api/tags").json()["tags"], "tag"), "sms=300");
  const ApiClient creator = service().api(service().add_key("ads", {"--scope", "create"}));
  for (const std::string path : {"/api/stats", "/api/stats/top", "/api/tags"}) {
    EXPECT_EQ(limited.get(path + "?domain=s.example").status, 403);
    EXPECT_EQ(creator.get(path).status, 403);
  }
}

TEST_F(Reports, ForgetTheTagsThatOnlyAnErasedLinkHad) {
  count({at("now", 1)});
  edit("a", {{"tags", {"sms", "ana"}}});
  postgres().sql("UPDATE links SET tags = '{spring}' WHERE code = 'c'");
  count({at("now", 10), at("now", 200, {"", "c"})});
  postgres().sql("UPDATE links SET tags = NULL WHERE code = 'c'");
  // As on Citus, while a worker has yet to commit the erasure of that link.
  postgres().sql(
      "INSERT INTO link_events (kind, tag, owner, domain, code) VALUES ('erase', 'sms', 'ads', '', "
      "'b')");
  ASSERT_EQ(cli({"erase", "a"}).status, 0);
  wait_until("the job",
             [&] { return postgres().sql("SELECT code FROM link_events") == Rows{{"b"}}; });
  EXPECT_EQ(postgres().sql("SELECT tag FROM click_group_days WHERE owner = 'ads' UNION "
                           "SELECT tag FROM click_group_hours WHERE owner = 'ads' ORDER BY 1"),
            (Rows{{""}, {"sms"}}));
  EXPECT_EQ(get("/api/stats?owner=ads&tag=sms")["clicks"], 11);
  EXPECT_EQ(get("/api/stats?owner=blog&tag=spring")["clicks"], 200);
}

TEST_F(Reports, ListTagsLinksAndTopLinksPageByPage) {
  count_campaign();
  count({at("now", 19)});
  const auto paged = [&](const std::string& path, const char* list, const char* name) {
    std::string all;
    for (Json cursor = ""; !cursor.is_null();) {
      const Json page = get(path + "&limit=1&cursor=" + cursor.get<std::string>());
      all += listed(page[list], name) + ";";
      cursor = page["next_cursor"];
    }
    return all;
  };
  EXPECT_EQ(paged("/api/tags?owner=ads", "tags", "tag"), "=1+1=0;sms=340;spring=20;");
  EXPECT_EQ(get("/api/tags?owner=*")["tags"][1],
            (Json{{"tag", "sms"}, {"links", 5}, {"clicks", 4340}, {"bots", 9}}));
  EXPECT_THAT(api().get("/api/tags?owner=ads&format=csv").body, HasSubstr("'=1+1,1,0,0"));
  for (const std::string range : {"", "&from=2020-01-01"}) {
    EXPECT_EQ(paged("/api/stats/top?owner=*&tag=sms" + range, "links", "code"),
              "c=4000;a=300;a=20;b=20;");
    EXPECT_EQ(paged("/api/stats/top?owner=ads&tag=spring" + range, "links", "code"), "a=20;");
    EXPECT_EQ(paged("/api/stats/top?owner=ads" + range, "links", "code"), "a=300;a=20;b=20;");
  }
  const Response csv = api().get("/api/tags?owner=ads&format=csv&limit=2");
  EXPECT_EQ(csv.header("Edgelink-Next-Cursor"), "736d73");
  EXPECT_EQ(listed(get("/api/links?owner=ads")["links"], "code"), "idle=0 b=20 a=300 a=20");
  for (const char* path :
       {"/api/tags?cursor=zz", "/api/tags?cursor=00", "/api/stats/top?cursor=61"}) {
    EXPECT_EQ(api().get(path).json()["field"], "cursor") << path;
  }

  // A link that was deleted through Shlink's API is hidden only there.
  const Json before = get("/api/tags?owner=*")["tags"];
  postgres().sql("UPDATE links SET disabled_at = now(), deleted_at = now() WHERE code = 'c'");
  EXPECT_EQ(get("/api/tags?owner=*")["tags"], before);
}

TEST_F(Reports, RankARangeRightlyWhenItsLeadersHaveSmallTotals) {
  postgres().sql(R"(
      INSERT INTO links (code, url, owner, tags)
      SELECT 'n' || n, 'https://example.com/', 'ads', '{sms}' FROM generate_series(100, 499) AS n)");
  std::vector<std::string> codes;
  for (int n = 100; n < 500; ++n) {
    codes.push_back("n" + std::to_string(n));
  }
  std::vector<ClickRow> rows{at("2024-01-10Z", 7), at("2024-01-11Z", 8, {"", "b"})};
  ClickRow early = at("2024-01-01Z", 1000);
  ClickRow late = at("2024-01-10Z", 2);
  for (const std::string& code : codes) {
    early.key.code = late.key.code = code;
    rows.insert(rows.end(), {early, late});
  }
  count(rows);
  const auto top = [&](const std::string& from) {
    return listed(get("/api/stats/top?owner=ads&tag=sms&limit=3&from=" + from)["links"], "code");
  };
  EXPECT_EQ(top("2024-01-01"), "n100=1002 n101=1002 n102=1002");
  EXPECT_EQ(top("2024-01-10"), "b=8 a=7 n100=2");
  EXPECT_EQ(top("2024-01-11"), "b=8");
}

TEST_F(Reports, RankATagsLinksBehindManyOthers) {
  count({at("now", 1), at("now", 20, {"", "b"})});
  postgres().sql(R"(
      INSERT INTO click_totals (domain, code, owner, clicks)
      SELECT '', 'n' || n, 'ads', 5 FROM generate_series(1, 10001) AS n)");
  EXPECT_EQ(listed(get("/api/stats/top?owner=ads&tag=sms")["links"], "code"), "b=20 a=1");
}

TEST_F(Reports, AreExportedInTheFormatThatTheFilesNameGives) {
  count({at("now", 5)});
  const TempDir files;
  const auto exported = [&](const std::string& name, Arguments options = {}) {
    const std::string path = files.write(name, "");
    options.insert(options.begin(), {"clicks", "export", path});
    EXPECT_EQ(cli(options).status, 0);
    return read_file(path);
  };
  EXPECT_EQ(Json::parse(exported("clicks.jsonl"))["clicks"], 5);
  EXPECT_THAT(exported("clicks.csv"), HasSubstr("domain,code,start"));
  EXPECT_THAT(exported("clicks.jsonl", {"--format", "csv"}), HasSubstr("domain,code,start"));
}

// Waiting the limit out would take 10 seconds. So a view fails unless the limit is set, and the
// test then cancels a waiting report, which the service cannot tell from reaching the limit.
TEST_F(Reports, HaveATimeLimitAndAnswer503WhenTheyReachIt) {
  postgres().sql(R"(
      CREATE FUNCTION limited() RETURNS boolean LANGUAGE plpgsql AS $$
      BEGIN
          ASSERT current_setting('statement_timeout') = '10s';
          RETURN true;
      END $$)");
  postgres().sql("ALTER VIEW click_coverage RENAME TO coverage");
  postgres().sql("CREATE VIEW click_coverage AS SELECT * FROM coverage WHERE limited()");
  with_redis = false;
  for (const char* path : {"/api/links/a/stats", "/api/stats", "/api/stats/top", "/api/tags"}) {
    EXPECT_EQ(api().get(path).status, 200) << path;
  }

  SqlSession blocker(postgres().conninfo());
  blocker.sql("BEGIN; LOCK click_coverage");
  const ApiClient client = api();
  auto report = std::async(std::launch::async, [&] { return client.get("/api/stats"); });
  wait_until("a cancelled report", [&] {
    return !postgres()
                .sql(
                    "SELECT pg_cancel_backend(pid) FROM pg_locks "
                    "WHERE NOT granted AND relation = 'click_coverage'::regclass")
                .empty();
  });
  EXPECT_EQ(report.get().status, 503);
  blocker.sql("COMMIT");
  EXPECT_EQ(api().get("/api/stats").status, 200);
}

TEST_F(Reports, AreCurrentWhileTheJournalWaits) {
  SqlSession merger(postgres().conninfo());
  merger.sql("BEGIN; LOCK click_link_days IN EXCLUSIVE MODE");
  const ClickRow click = at("now", 5);
  send(batch({click, at("now", 20, {"b.example", "a"})}));
  service();
  ASSERT_TRUE(eventually([&] { return total("a") == 25; }));
  const auto expect_five = [&] {
    EXPECT_EQ(series("interval=minute&to=" + time_of_minute(click.minute + 1)),
              time_of_minute(click.minute) + "=5");
    EXPECT_EQ(listed(stats("", "a")["referrers"]), "t.co=5");
  };
  expect_five();
  merger.sql("COMMIT");
  const Outcome lines =
      cli({"clicks", "export", "--format", "jsonl", "--interval", "minute", "--tag", "spring"});
  EXPECT_EQ(Json::parse(lines.out), (Json{{"domain", ""},
                                          {"code", "a"},
                                          {"start", time_of_minute(click.minute)},
                                          {"clicks", 5},
                                          {"bots", 0}}));
  expect_five();
}

}  // namespace
}  // namespace edgelink::test
