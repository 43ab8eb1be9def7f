#include <set>

#include "tests/system/links/links_test.hpp"

namespace edgelink::test {
namespace {

using Create = LinksTest;

TEST_F(Create, StoresEveryFieldAndLogsTheChange) {
  const Json given = {{"url", kTarget + "a?b=c"},
                      {"status", 308},
                      {"cdn_ttl", 0},
                      {"forward_query", true},
                      {"title", "It's \"<b>\" \\ é\n"},
                      {"tags", {"a,b", "{c}", "NULL", "\"\\"}}};
  Json body = given;
  body.update({{"alias", "promo"}, {"expires_at", "2999-01-01T02:00:00.25+02:00"}});
  const Response made = api().post("/api/links", body);
  ASSERT_EQ(made.status, 201) << made;
  const Json link = made.json();
  for (const auto& [name, value] : given.items()) {
    EXPECT_EQ(link[name], value) << name;
  }
  EXPECT_EQ(link["short_url"], "https://s.example/promo");
  EXPECT_EQ(link["expires_at"], "2999-01-01T00:00:00.250Z");
  EXPECT_EQ(link["owner"], "admin");
  EXPECT_EQ(link["state"], "active");
  EXPECT_EQ(api().get("/api/links/promo").json(), link);

  const Response plain =
      api().post("/links", {{"url", kTarget}, {"alias", nullptr}, {"title", ""}});
  EXPECT_EQ(plain.json()["title"], nullptr);
  EXPECT_THAT(code_of(plain), ::testing::MatchesRegex("[0-9A-Za-z]{7}"));
  EXPECT_EQ(api().get("/links/" + code_of(plain)).json(), plain.json());
  EXPECT_EQ(
      postgres().sql(
          "SELECT kind, code FROM link_changes WHERE kind NOT IN ('tick', 'domains') ORDER BY seq"),
      (Rows{{"alias", "promo"}, {"create", code_of(plain)}}));

  EXPECT_TRUE(
      is_refusal(api().post("/api/links", {{"url", kTarget}, {"alias", "promo"}}), 409, "alias"));
  EXPECT_EQ(api().get("/api/links/promo").json(), link);
  EXPECT_EQ(service().metric(R"(edgelink_link_writes_total{action="create"})"), 2);
  EXPECT_EQ(service().metric(R"(edgelink_create_refusals_total{status="409"})"), 1);
}

TEST_F(Create, RefusesBadFieldsByNameAndStoresNothing) {
  const std::vector<std::pair<std::string, Json>> faults = {{"url", nullptr},
                                                            {"url", 7},
                                                            {"url", "javascript:alert(1)"},
                                                            {"url", "https://S.EXAMPLE:443/one"},
                                                            {"alias", ""},
                                                            {"alias", 7},
                                                            {"alias", "sale?x=1"},
                                                            {"alias", "a#b"},
                                                            {"alias", "two words"},
                                                            {"alias", ".."},
                                                            {"alias", "api"},
                                                            {"alias", "robots.txt"},
                                                            {"alias", std::string(129, 'a')},
                                                            {"expires_at", "2001-01-01T00:00:00Z"},
                                                            {"expires_at", "2999-01-01T00:00:00"},
                                                            {"expires_at", "2999-02-30T00:00:00Z"},
                                                            {"expires_at", 32472144000},
                                                            {"domain", "other.example"},
                                                            {"status", 303},
                                                            {"status", 65536 + 302},
                                                            {"status", "302"},
                                                            {"cdn_ttl", -1},
                                                            {"cdn_ttl", 31536001},
                                                            {"cdn_ttl", 1.5},
                                                            {"forward_query", "yes"},
                                                            {"title", std::string(1001, 't')},
                                                            {"tags", "a"},
                                                            {"tags", {1}},
                                                            {"tags", {""}},
                                                            {"length", 3},
                                                            {"length", 17},
                                                            {"reuse", 1},
                                                            {"expires", "2999-01-01T00:00:00Z"}};
  for (const auto& [field, value] : faults) {
    Json body = {{"url", kTarget}};
    body[field] = value;
    EXPECT_TRUE(is_refusal(api().post("/api/links", body), 400, field)) << body;
  }
  EXPECT_EQ(service().metric(R"(edgelink_create_refusals_total{status="400"})"), faults.size());
  EXPECT_TRUE(is_refusal(
      api().post("/api/links", {{"url", kTarget}, {"alias", "a"}, {"length", 9}}), 400, "length"));
  EXPECT_EQ(api().post("/api/links", {{"url", kTarget}, {"status", "302"}}).json()["detail"],
            "status must be a whole number");
  for (const char* url : {"example.com/page", "//example.com/page"}) {
    const Response refused = api().post("/api/links", {{"url", url}});
    EXPECT_TRUE(is_refusal(refused, 400, "url"));
    EXPECT_THAT(refused.body, HasSubstr("absolute"));
  }
  for (const char* body : {"", "{", "[]", "null", R"({"url":"https://example.com/"} x)"}) {
    EXPECT_EQ(api().request({.method = "POST", .path = "/api/links", .body = body}).status, 400);
  }
  EXPECT_EQ(api().post("/api/links", {{"url", kTarget + std::string(70'000, 'a')}}).status, 413);
  EXPECT_EQ(service().api("").post("/api/links", {{"url", kTarget}}).status, 401);
  EXPECT_EQ(link_count(), 0);
}

TEST_F(Create, BatchGivesEachItemItsOwnResult) {
  api().create(kTarget, {{"alias", "taken"}});
  const Json items = {{{"url", kTarget + "0"}},
                      {{"url", "nonsense"}},
                      {{"url", kTarget + "2"}, {"alias", "taken"}},
                      {{"url", kTarget + "3"}, {"alias", "twice"}},
                      {{"url", kTarget + "4"}, {"alias", "twice"}},
                      "text",
                      {{"url", kTarget + "0"}, {"reuse", true}}};
  const Json results = api().post("/api/links/batch", {{"links", items}}).json()["results"];
  std::vector<int> statuses;
  for (const Json& result : results) {
    statuses.push_back(result["status"]);
  }
  ASSERT_THAT(statuses, ElementsAre(201, 400, 409, 201, 409, 400, 200));
  EXPECT_EQ(results[1]["problem"]["field"], "url");
  EXPECT_EQ(results[6]["link"], results[0]["link"]);
  EXPECT_EQ(api().get("/api/links/twice").json()["url"], kTarget + "3");
  EXPECT_EQ(link_count(), 3);

  api().create(kTarget, {{"alias", "batch"}});
  EXPECT_EQ(api().get("/api/links/batch").status, 200);
}

TEST_F(Create, BatchTakesAThousandAndCountsThemAgainstTheLimit) {
  Json items = Json::array();
  EXPECT_TRUE(is_refusal(api().post("/api/links/batch", {{"links", items}}), 400, "links"));
  while (items.size() < 1000) {
    items.push_back({{"url", kTarget + std::to_string(items.size())}});
  }
  const ApiClient limited = service().api(service().add_key("ads", {"--rate", "999/d"}));
  EXPECT_TRUE(is_refusal(limited.post("/api/links/batch", {{"links", items}}), 400, "links"));
  EXPECT_THAT(limited.post("/api/links", items[0]).header("RateLimit"), HasSubstr("r="));

  const Json results = create_many(service(), items);
  ASSERT_EQ(results.size(), 1000U);
  for (std::size_t i = 0; i < results.size(); ++i) {
    ASSERT_EQ(results[i]["link"]["url"], items[i]["url"]);
  }
  items.push_back(items[0]);
  EXPECT_TRUE(is_refusal(api().post("/api/links/batch", {{"links", items}}), 400, "links"));
  EXPECT_EQ(link_count(), 1001);
}

TEST_F(Create, ReuseFindsOnlyTheOwnersLiveLinkThatFits) {
  service_options.settings = "domains = ['https://go.example']";
  const auto reuse = [&](Json fields = Json::object()) {
    fields.update({{"url", "HTTPS://Example.com:443"}, {"reuse", true}});
    return api().post("/api/links", fields);
  };
  api_of("ads").create(kTarget);
  postgres().insert_link({.code = "old", .url = kTarget, .owner = "admin", .expires_at_ms = 1});
  api().del("/api/links/" + api().create(kTarget));

  const Response first = reuse();
  ASSERT_EQ(first.status, 201) << first;
  const Response again = reuse({{"title", "Ignored"}});
  EXPECT_EQ(again.status, 200);
  EXPECT_EQ(again.json(), first.json());

  for (const Json& fields : std::vector<Json>{
           {{"domain", "go.example"}},
           {{"alias", "mine"}},
           {{"length", 16}},
           {{"status", 301}},
           {{"cdn_ttl", 0}},
           {{"expires_at", "2999-01-01T00:00:00Z"}},
           {{"expires_at", "2999-01-01T00:00:00Z"}, {"expired_url", kTarget + "over"}},
           {{"forward_path", true}},
           {{"forward_query", true}}}) {
    const Response made = reuse(fields);
    EXPECT_EQ(made.status, 201) << fields;
    EXPECT_EQ(reuse(fields).json(), made.json()) << fields;
  }
  EXPECT_EQ(code_of(reuse()), code_of(first));
  EXPECT_NE(api().create(kTarget), code_of(first));
}

TEST_F(Create, ReuseGivesNoLinkThatEndsAndShowsNoNotesWithoutTheScopeRead) {
  const ApiClient ads = api_of("ads");
  ads.create(kTarget, {{"expires_at", "2999-01-01T00:00:00Z"}});
  const std::string lasting = ads.create(kTarget, {{"title", "secret"}, {"tags", {"secret"}}});
  const ApiClient blind = service().api(service().add_key("ads", {"--scope", "create"}));
  for (int attempt = 0; attempt < 2; ++attempt) {
    const Response found =
        blind.post("/api/links", {{"url", kTarget}, {"reuse", true}}, {{"Idempotency-Key", "k"}});
    EXPECT_EQ(code_of(found), lasting);
    EXPECT_FALSE(contains(found.body, "secret")) << found;
    EXPECT_EQ(found.header("Cache-Control"), "private, no-store");
  }
  EXPECT_EQ(blind.get("/api/links").json()["code"], "missing_scope");
  EXPECT_EQ(ads.get("/api/links/none").json()["code"], "not_found");
  EXPECT_EQ(ads.post("/api/links", {{"url", kTarget}, {"alias", lasting}}).json()["code"],
            "alias_taken");
}

TEST_F(Create, ReuseWithALengthFindsOnlyAGeneratedCode) {
  api().create(kTarget, {{"alias", "quarterly-results-2030"}});
  service().cli({"import", "-", "--owner", "admin"},
                "code,url\nQuarterlyResults," + kTarget + "\n");
  ASSERT_EQ(postgres().number("SELECT count(*) FROM links WHERE owner = 'admin'"), 2);
  const auto reuse = [&](int length) {
    return api().post("/api/links", {{"url", kTarget}, {"reuse", true}, {"length", length}});
  };
  EXPECT_EQ(reuse(8).status, 201);
  const Response made = reuse(16);
  EXPECT_EQ(made.status, 201);
  EXPECT_EQ(reuse(16).json(), made.json());
  EXPECT_EQ(reuse(12).json(), made.json());
}

TEST_F(Create, ReuseNeverTurnsForwardingOn) {
  ASSERT_EQ(api().post("/api/links", {{"url", kTarget}, {"forward_query", true}}).status, 201);
  const Response plain = api().post("/api/links", {{"url", kTarget}, {"reuse", true}});
  EXPECT_EQ(plain.status, 201);
  EXPECT_EQ(plain.json()["forward_query"], false);
}

TEST_F(Create, UsesTheLengthAndTheAlphabet) {
  service_options.settings = "[links]\nalphabet = 'unambiguous'";
  const Json items(100, {{"url", kTarget}, {"length", 16}});
  std::set<char> seen;
  const Json results = create_many(service(), items);
  for (const Json& result : results) {
    const std::string code = result["link"]["code"];
    EXPECT_THAT(code, ::testing::MatchesRegex("[2-9A-HJ-NP-Za-km-z]{16}"));
    seen.insert(code.begin(), code.end());
  }
  EXPECT_GE(seen.size(), 55U);
}

TEST_F(Create, CounterSkipsTakenCodesAndKeepsItsKey) {
  service_options.settings = kCounterSettings;
  api().create(kTarget, {{"alias", "NpigzrE"}});
  EXPECT_EQ(api().create(kTarget), "TIr20PI");
  EXPECT_EQ(api().create(kTarget, {{"length", 8}}).size(), 8U);
  EXPECT_EQ(api().create(kTarget), "aTxmpI1");
  EXPECT_EQ(service().metric("edgelink_code_collisions_total"), 1);

  service().restart();
  api().create(kTarget);
  EXPECT_EQ(service().metric("edgelink_code_collisions_total"), 0);

  service().stop();
  service().options().settings = replaced(kCounterSettings, "this", "that");
  const Outcome refused = service().cli({"serve"});
  EXPECT_NE(refused.status, 0);
  EXPECT_THAT(refused.err, HasSubstr("counter_key"));
  EXPECT_THAT(refused.err, ::testing::Not(HasSubstr("-secret")));
  EXPECT_NE(service().cli({"create", kTarget}).status, 0);
}

TEST_F(Create, NeverGeneratesAReservedCode) {
  service_options.settings = "abuse.reserved_aliases = ['tir20pi']\n" + kCounterSettings;
  EXPECT_EQ(api().create(kTarget), "NpigzrE");
}

// As after importing this database's export into an empty one.
TEST_F(Create, CounterGetsPastALongRunOfTakenCodes) {
  service_options.settings = kCounterSettings;
  create_many(service(), Json(200, {{"url", kTarget}}));
  postgres().sql("ALTER SEQUENCE code_counter RESTART");
  service().restart();
  api().create(kTarget);
  EXPECT_EQ(link_count(), 201);
}

}  // namespace
}  // namespace edgelink::test
