#include "tests/system/links/links_test.hpp"

namespace edgelink::test {
namespace {

const std::string kMoved = "https://example.com/moved";

Json rule_for(const Json& when, const std::string& url = kMoved) {
  return Json::array({{{"when", when}, {"url", url}}});
}

class Editing : public LinksTest {
 protected:
  Response edit(const Json& fields, const Headers& headers = {}) {
    return api().patch("/api/links/promo", fields, headers);
  }

  Json history() { return api().get("/api/links/promo/history").json()["history"]; }

  std::int64_t revocations() {
    return postgres().number(
        "SELECT count(*) FROM link_changes WHERE kind IN ('disable', 'restore', 'edit')");
  }
};

TEST_F(Editing, MovesACachedLinkAndKeepsTheOldValues) {
  api().create(kTarget, {{"alias", "promo"}, {"title", "Spring"}, {"status", 301}});
  EXPECT_EQ(edge().get("/promo").location(), kTarget);
  const Response edited = api().patch("/api/links/promo?reason=typo",
                                      {{"url", "HTTPS://Example.com/moved"}, {"status", nullptr}});
  EXPECT_EQ(edited.header("ETag"), "\"2\"");
  EXPECT_EQ(edited.json()["title"], "Spring");
  EXPECT_TRUE(eventually([&] { return edge().get("/promo").location() == kMoved; }));
  EXPECT_EQ(edge().get("/promo").status, 302);
  const Json item = history()[0];
  EXPECT_EQ(item["action"], "edit");
  EXPECT_EQ(item["by"], "admin");
  EXPECT_EQ(item["reason"], "typo");
  EXPECT_EQ(item["changes"], Json({{"url", {{"old", kTarget}, {"new", kMoved}}},
                                   {"status", {{"old", 301}, {"new", nullptr}}}}));
}

TEST_F(Editing, TellsEdgesOnlyOfAChangedAnswerAndNeverUndoesADisable) {
  api().create(kTarget, {{"alias", "promo"}});
  EXPECT_EQ(edit({{"title", "A"}, {"tags", {"b"}}, {"query_merge", "replace"}}).json()["revision"],
            2);
  EXPECT_EQ(edit({{"url", kTarget}}).json()["revision"], 2);
  EXPECT_EQ(revocations(), 0);
  edit({{"forward_query", true}});
  EXPECT_EQ(revocations(), 1);
  api().del("/api/links/promo");
  EXPECT_EQ(edit({{"url", kMoved}}).json()["state"], "disabled");
  EXPECT_EQ(revocations(), 2);
}

TEST_F(Editing, LosesNoUpdate) {
  api().create(kTarget, {{"alias", "promo"}});
  std::vector<Request> guarded;
  std::vector<Request> unguarded;
  for (int i = 0; i < 8; ++i) {
    const std::string body = Json{{"cdn_ttl", i}}.dump();
    guarded.push_back({.method = "PATCH",
                       .path = "/api/links/promo",
                       .headers = {{"If-Match", "\"1\""}},
                       .body = body});
    unguarded.push_back(
        {.method = "PATCH", .path = "/api/links/promo", .body = Json{{"title", body}}.dump()});
  }
  const std::vector<Response> answers = api().request_all(guarded);
  EXPECT_EQ(std::ranges::count(answers, 200, &Response::status), 1);
  EXPECT_EQ(std::ranges::count(answers, 412, &Response::status), 7);
  EXPECT_EQ(std::ranges::count(api().request_all(unguarded), 200, &Response::status), 8);
  const Json items = history();
  ASSERT_EQ(items.size(), 9U);
  for (std::size_t i = 0; i < 7; ++i) {
    EXPECT_EQ(items[i]["changes"]["title"]["old"], items[i + 1]["changes"]["title"]["new"]);
  }
  EXPECT_EQ(edit({{"title", "A"}}, {{"If-Match", "W/\"3\", \"10\""}}).status, 200);
}

TEST_F(Editing, PassesTheChecksOfACreate) {
  api().create(kTarget, {{"alias", "promo"}, {"expires_at", seconds_from_now(3600)}});
  ASSERT_EQ(service().cli({"block", "host", "evil.example"}).status, 0);
  const std::vector<std::pair<Json, std::string>> refused{
      {{{"url", "https://www.evil.example/"}}, "url"},
      {{{"url", "https://s.example/other"}}, "url"},
      {{{"url", "javascript:alert(1)"}}, "url"},
      {{{"url", ""}}, "url"},
      {{{"url", nullptr}}, "url"},
      {{{"alias", "other"}}, "alias"},
      {{{"status", 200}}, "status"},
      {{{"expires_at", seconds_from_now(-5)}}, "expires_at"},
      {{{"starts_at", seconds_from_now(7200)}}, "starts_at"},
      {{{"query_merge", "both"}}, "query_merge"},
      {{{"rules", rule_for({{"os", {"ios"}}}, "https://evil.example/")}}, "rules[0].url"},
      {{{"rules", rule_for({{"os", {"ios"}}}, kMoved + std::string(7960, 'a'))}}, "rules"},
      {{{"rules", rule_for(Json::object())}}, "rules[0].when"},
      {{{"rules", rule_for({{"os", {"beos"}}})}}, "rules[0].when.os"},
      {{{"rules", rule_for({{"os", Json::array()}})}}, "rules[0].when.os"},
      {{{"rules", rule_for({{"country", {"UK"}}})}}, "rules[0].when.country"},
      {{{"rules", rule_for({{"language", {"de AT"}}})}}, "rules[0].when.language"},
      {{{"rules", rule_for({{"city", {"Bonn"}}})}}, "rules[0].when.city"}};
  for (const auto& [fields, field] : refused) {
    EXPECT_TRUE(is_refusal(edit(fields), 400, field)) << fields;
  }
  EXPECT_TRUE(history().empty());

  const ApiClient slow = service().api(service().add_key("admin", {"--rate", "1/d"}));
  EXPECT_EQ(slow.patch("/api/links/promo", {{"title", "A"}}).status, 200);
  EXPECT_EQ(slow.patch("/api/links/promo", {{"title", "B"}}).status, 429);
}

TEST_F(Editing, RevivesAnExpiredLinkWhileItHasItsTarget) {
  api().create(kTarget, {{"alias", "promo"}});
  postgres().sql("UPDATE links SET expires_at = now() - interval '80 days'");
  service().restart();
  wait_until("a cleanup", [&] { return contains(service().metrics(), "cleanup_rows_total{kind"); });
  EXPECT_EQ(edge().get("/promo").status, 410);
  EXPECT_EQ(edit({{"expires_at", nullptr}}).json()["state"], "active");
  EXPECT_TRUE(eventually([&] { return edge().get("/promo").location() == kTarget; }));

  postgres().sql("UPDATE links SET expires_at = now() - interval '100 days', url = NULL");
  EXPECT_TRUE(is_refusal(edit({{"expires_at", nullptr}}), 400, "url"));
  EXPECT_EQ(edit({{"expires_at", nullptr}, {"url", kMoved}}).json()["state"], "active");
}

TEST_F(Editing, RulesAreStoredTidilyReusedOnlyWhenEqualAndBlockedLikeTheMainTarget) {
  const Json rules = rule_for({{"os", {"iOS"}}, {"country", {"de"}}, {"language", {"pt-BR"}}},
                              "https://App.evil.example");
  const std::string plain = api().create(kTarget);
  const std::string ruled = api().create(kTarget, {{"rules", rules}, {"reuse", true}});
  const Response again =
      api().post("/api/links", {{"url", kTarget}, {"rules", rules}, {"reuse", true}});
  EXPECT_EQ(code_of(again), ruled);
  EXPECT_EQ(again.json()["rules"],
            rule_for({{"os", {"ios"}}, {"country", {"DE"}}, {"language", {"pt-br"}}},
                     "https://app.evil.example/"));
  EXPECT_THAT(service().cli({"block", "host", "evil.example"}).out, HasSubstr("disabled 1 link."));
  EXPECT_EQ(api().get("/api/links/" + plain).json()["state"], "active");
  EXPECT_TRUE(is_refusal(api().post("/api/links/" + ruled + "/restore"), 400, "rules[0].url"));
}

TEST_F(Editing, AHandoverTakesTheClicksAlong) {
  const ApiClient ads = api_of("ads");
  for (const char* alias : {"promo", "b", "c"}) {
    ads.create(kTarget, {{"alias", alias}});
  }
  postgres().sql(
      "INSERT INTO click_totals (domain, code, owner, clicks) SELECT domain, code, owner, 5 FROM "
      "links");
  EXPECT_TRUE(is_refusal(ads.patch("/api/links/promo", {{"owner", "sales"}}), 403, "owner"));
  EXPECT_EQ(edit({{"owner", "sales"}}).json()["owner"], "sales");
  EXPECT_EQ(ads.get("/api/links/promo").status, 404);
  EXPECT_EQ(history()[0]["action"], "transfer");
  EXPECT_EQ(api().post("/api/transfers", {{"from", "ads"}, {"to", "sales"}}).json(),
            Json({{"links", 2}, {"complete", true}}));
  const ApiClient sales = api_of("sales");
  EXPECT_TRUE(eventually([&] { return sales.get("/api/stats/top").json()["links"].size() == 3; }));
  EXPECT_EQ(ads.get("/api/stats/top").json()["links"].size(), 0U);
  EXPECT_EQ(service().cli({"transfer", "sales", "ops"}).out, "Handed 3 links from sales to ops.\n");
  EXPECT_EQ(revocations(), 0);

  // Only ops has links, and the others have keys.
  const Json owners = Json::array({"admin", "ads", "ops", "sales"});
  EXPECT_TRUE(eventually([&] { return api().get("/api/owners").json()["owners"] == owners; }));
  EXPECT_EQ(api().get("/api/owners?limit=2").json()["next_cursor"], "ads");
  EXPECT_EQ(api().get("/api/owners?cursor=ads").json()["owners"], Json::array({"ops", "sales"}));
  EXPECT_EQ(ads.get("/api/owners").status, 403);
}

TEST_F(Editing, AnErasureLeavesNothingInAnyTable) {
  const ApiClient ads = api_of("ads");
  const Json secret{{"alias", "promo"},
                    {"url", "https://example.com/secret1"},
                    {"title", "secret2"},
                    {"tags", {"secret3"}},
                    {"rules", rule_for({{"os", {"ios"}}}, "https://example.com/secret4")}};
  const Json batch{{"links", {secret, {{"url", kMoved}}}}};
  ads.post("/api/links/batch", batch, {{"Idempotency-Key", "k"}});
  edit({{"url", "https://secret5.example/"},
        {"title", "secret6"},
        {"owner", "sales"},
        {"expired_url", "https://secret7.example/"}});
  EXPECT_EQ(edge().get("/promo").status, 302);
  ASSERT_THAT(cli({"block", "host", "secret7.example"}).out, HasSubstr("disabled 1 link."));
  postgres().sql("ANALYZE links, link_history, link_counts");
  ASSERT_EQ(cli({"block", "lift", "host", "secret7.example"}).status, 0);
  const auto tables_with_secrets = [&] {
    return postgres().value(R"(
        SELECT string_agg(tablename, ' ' ORDER BY tablename) FROM pg_tables WHERE schemaname = 'public'
          AND query_to_xml(format('SELECT t::text FROM %I t', tablename), false, false, '')::text ~ 'secret[0-9]')");
  };
  EXPECT_THAT(tables_with_secrets(), HasSubstr("link_history links"));

  EXPECT_EQ(api_of("sales").post("/api/links/promo/erase").status, 403);
  EXPECT_EQ(api().post("/api/links/promo/erase", {{"reason", "asked to"}}).json()["state"],
            "erased");
  // A job takes its tags out of the reports.
  EXPECT_TRUE(eventually([&] { return tables_with_secrets().empty(); })) << tables_with_secrets();
  EXPECT_EQ(
      postgres().value("SELECT string_agg(tablename || '.' || attname, ' ') FROM pg_stats AS s "
                       "WHERE s::text ~ 'secret[0-9]|[0-9]terces'"),
      "");
  EXPECT_TRUE(eventually([&] { return edge().get("/promo").status == 410; }));
  const Json replayed =
      ads.post("/api/links/batch", batch, {{"Idempotency-Key", "k"}}).json()["results"];
  EXPECT_EQ(replayed[0]["link"]["url"], nullptr);
  EXPECT_EQ(replayed[1]["link"]["url"], kMoved);
  EXPECT_EQ(api().post("/api/links", secret).status, 409);
  EXPECT_EQ(edit({{"url", kMoved}}).status, 409);
  EXPECT_EQ(api().post("/api/links/promo/restore").status, 409);
  EXPECT_EQ(api().post("/api/links/promo/erase").status, 200);
  EXPECT_EQ(history().size(), 3U);
}

TEST_F(Editing, AFallbackIsCheckedAndOutlivesTheCleanupOfTheTarget) {
  service_options.settings = "[cleanup]\ninterval = '20ms'";
  api().create(kTarget + "first", {{"alias", "promo"}});
  EXPECT_TRUE(is_refusal(edit({{"expired_url", "https://s.example/loop"}}), 400, "expired_url"));
  EXPECT_TRUE(is_refusal(edit({{"expired_url", ""}}), 400, "expired_url"));
  const Json edited = edit({{"url", kTarget + "second"},
                            {"expired_url", "https://Over.example"},
                            {"forward_path", true}})
                          .json();
  EXPECT_EQ(edited["expired_url"], "https://over.example/");
  EXPECT_EQ(edited["forward_path"], true);
  EXPECT_EQ(revocations(), 1);
  postgres().insert_link("a/b/c/d", kTarget);
  EXPECT_TRUE(is_refusal(api().patch("/api/links/a%2Fb%2Fc%2Fd", {{"forward_path", true}}), 400,
                         "forward_path"));

  postgres().sql("UPDATE links SET expires_at = now() - interval '100 days'");
  wait_until("a cleanup", [&] { return api().get("/api/links/promo").json()["url"].is_null(); });
  EXPECT_EQ(history()[0]["changes"]["url"], Json({{"old", nullptr}, {"new", nullptr}}));
  EXPECT_EQ(api().get("/api/links/promo").json()["expired_url"], "https://over.example/");
  ASSERT_EQ(cli({"edit", "promo", "--expired-url", "https://later.example/"}).status, 0);
  EXPECT_THAT(cli({"block", "host", "later.example"}).out, HasSubstr("disabled 1 link."));
  EXPECT_TRUE(is_refusal(api().post("/api/links/promo/restore"), 400, "expired_url"));
  ASSERT_EQ(cli({"edit", "promo", "--clear", "expired-url"}).status, 0);
  EXPECT_EQ(api().post("/api/links/promo/restore").json()["state"], "expired");
}

TEST_F(Editing, TheCommandLineSetsEachFieldAndSharesComeToAHundredAtMost) {
  ASSERT_EQ(cli({"create", kTarget, "--alias", "promo", "--rule", "percent=20 os=ios " + kMoved,
                 "--expired-url", kMoved, "--forward-path"})
                .status,
            0);
  EXPECT_EQ(api().get("/api/links/promo").json()["rules"],
            rule_for({{"os", {"ios"}}, {"percent", 20}}));
  EXPECT_EQ(api().get("/api/links/promo").json()["expired_url"], kMoved);
  EXPECT_EQ(api().get("/api/links/promo").json()["forward_path"], true);
  const auto split = [&](const Json& first, const Json& second) {
    return edit(
        {{"rules", {rule_for({{"percent", first}})[0], rule_for({{"percent", second}})[0]}}});
  };
  EXPECT_EQ(split(60, 40).status, 200);
  EXPECT_TRUE(is_refusal(split(60, 41), 400, "rules[1].when.percent"));
  EXPECT_TRUE(is_refusal(split(0, 1), 400, "rules[0].when.percent"));
  EXPECT_TRUE(is_refusal(split(1, 0.5), 400, "rules[1].when.percent"));
}

TEST_F(Editing, TheCommandLineSaysWhenAMergeHasNoQueryToMerge) {
  EXPECT_THAT(cli({"create", kTarget, "--alias", "a", "--query-merge", "replace"}).err,
              HasSubstr("Add --forward-query"));
  EXPECT_THAT(cli({"edit", "a", "--query-merge", "append"}).err, HasSubstr("Add --forward-query"));
  EXPECT_EQ(cli({"edit", "a", "--query-merge", "replace", "--forward-query"}).err, "");
}

TEST_F(Editing, WorksFromTheCommandLineByShortUrl) {
  const std::string url = "https://s.example/promo";
  ASSERT_EQ(cli({"create", kTarget, "--alias", "promo", "--starts", "2h", "--tag", "a", "--rule",
                 "os=ios,android country=DE " + kMoved + "?a=b"})
                .out,
            url + "\n");
  Json link = Json::parse(cli({"show", url, "--json"}).out);
  EXPECT_EQ(link["state"], "scheduled");
  EXPECT_EQ(link["rules"],
            rule_for({{"os", {"ios", "android"}}, {"country", {"DE"}}}, kMoved + "?a=b"));
  EXPECT_THAT(cli({"edit", url, "--url", kMoved, "--if-revision", "7"}).err,
              HasSubstr("at revision 1"));
  ASSERT_EQ(cli({"edit", url, "--url", kMoved, "--clear", "starts", "--clear", "rules"}).status, 0);
  link = Json::parse(cli({"show", url, "--json"}).out);
  EXPECT_EQ(link["state"], "active");
  EXPECT_EQ(link["tags"], Json::array({"a"}));
  EXPECT_THAT(cli({"show", url}).out, HasSubstr("url: \"" + kTarget + "\" -> \"" + kMoved + "\""));
  EXPECT_THAT(cli({"disable", url}).out, HasSubstr("disabled"));
  EXPECT_THAT(cli({"erase", url}).out, HasSubstr("erased"));
}

}  // namespace

}  // namespace edgelink::test
