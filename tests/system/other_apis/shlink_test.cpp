#include "tests/system/other_apis/other_apis_test.hpp"

namespace edgelink::test {
namespace {

using ::testing::HasSubstr;

class Shlink : public OtherApis {
 protected:
  // The codes of a page, then its total.
  std::string listed(const std::string& query = {}) {
    const Response response = shlink("GET", "/short-urls?" + query);
    if (response.status != 200) return response.body;
    const Json page = response.json().at("shortUrls");
    std::string codes;
    for (const Json& link : page.at("data")) {
      codes += link.at("shortCode").get<std::string>() + " ";
    }
    return codes + "of " + page.at("pagination").at("totalItems").dump();
  }
};

TEST_F(Shlink, ItsOwnClientWorks) {
  const TempDir client;
  for (const std::string name : {"package.json", "package-lock.json", "scenario.mjs"}) {
    client.write(name, read_file(source_path("tests/system/other_apis/sdk/" + name)));
  }
  run_ok({"npm", "ci", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"},
         {.directory = client.path()});
  service_options.settings += "[abuse]\nwide_aliases = true";
  const Outcome outcome =
      run({"node", client.path("scenario.mjs"), service().url(), current_key()});
  ASSERT_EQ(outcome.status, 0) << outcome.err;

  EXPECT_EQ(edge().get("/plain?a=1").location(), "https://example.com/c?a=1");
  const Headers phone{{"User-Agent", "Mozilla/5.0 (iPhone; CPU iPhone OS 17_0 like Mac OS X)"}};
  EXPECT_EQ(edge().get("/spring/sale", phone).location(), "https://example.com/app");
  EXPECT_EQ(api().get("/api/links/go?domain=go.example").json()["state"], "disabled");
  EXPECT_THAT(api().get("/api/links/spring%2Fsale/history").body,
              HasSubstr(R"("tags":{"new":["site"],"old":["ads","site"]})"));
}

// The bodies have the members that shlink-web-component and the Android app Shlink Manager send.
TEST_F(Shlink, ItsWebClientAndAndroidAppCreateAndEdit) {
  const Json form = Json::parse(R"({"longUrl": "https://example.com/a", "validSince": null,
      "validUntil": null, "maxVisits": null, "tags": ["ads"], "title": null, "crawlable": true,
      "forwardQuery": true, "customSlug": "app", "findIfExists": true, "domain": null,
      "shortCodeLength": null})");
  const auto with = [&](const Json& changes) {
    Json body = form;
    body.update(changes);
    return body;
  };
  ASSERT_EQ(shlink("POST", "/short-urls", form).status, 200);
  EXPECT_EQ(shlink("POST", "/short-urls", with({{"tags", Json::array()}, {"customSlug", nullptr}}))
                .json()["shortCode"],
            "app");
  EXPECT_EQ(shlink("PATCH", "/short-urls/app", with({{"title", "App"}})).json()["title"], "App");

  ASSERT_EQ(shlink("POST", "/short-urls", with({{"domain", "go.example"}})).status, 200);
  const Json edit = Json::parse(R"({"longUrl": "https://example.com/b", "tags": [],
      "domain": "go.example", "crawlable": false, "forwardQuery": true,
      "validUntil": "2001-01-01T00:00:00+01:00"})");
  EXPECT_EQ(shlink("PATCH", "/short-urls/app", edit).json()["invalidElements"][0], "domain");
  EXPECT_EQ(shlink("PATCH", "/short-urls/app", with({{"customSlug", "new"}})).status, 400);
  EXPECT_EQ(shlink("PATCH", "/short-urls/app?domain=go.example", edit).status, 200);
  EXPECT_EQ(api().get("/api/links/app?domain=go.example").json()["state"], "expired");
  EXPECT_EQ(listed("excludePastValidUntil=1"), "app of 1");
  EXPECT_EQ(listed("excludePastValidUntil=0"), "app app of 2");
}

TEST_F(Shlink, ADomainsRedirectsAreItsFallbacks) {
  Json body{{"domain", "go.example"},
            {"baseUrlRedirect", "https://example.com/"},
            {"regular404Redirect", nullptr},
            {"invalidShortUrlRedirect", "https://example.com/lost"}};
  EXPECT_EQ(shlink("PATCH", "/domains/redirects", body).status, 403);
  key = service().admin_key();
  const Json set = shlink("PATCH", "/domains/redirects", body).json();
  EXPECT_EQ(shlink("GET", "/domains").json()["domains"]["data"][1]["redirects"], set);
  const Json domain = api().get("/api/domains").json()["domains"][1];
  EXPECT_EQ(domain["root_url"], "https://example.com/");
  EXPECT_EQ(domain["not_found_url"], "https://example.com/lost");
  EXPECT_EQ(domain["expired_url"], "https://example.com/lost");

  for (const char* url : {"javascript:alert(1)", "https://example.com/{ORIGINAL_PATH}"}) {
    body["baseUrlRedirect"] = url;
    EXPECT_EQ(shlink("PATCH", "/domains/redirects", body).json()["invalidElements"][0],
              "baseUrlRedirect");
  }
  EXPECT_EQ(shlink("PATCH", "/domains/redirects",
                   {{"domain", "go.example"}, {"invalidShortUrlRedirect", nullptr}})
                .json(),
            Json({{"baseUrlRedirect", "https://example.com/"},
                  {"regular404Redirect", nullptr},
                  {"invalidShortUrlRedirect", nullptr}}));
}

TEST_F(Shlink, ShortensInOneStepOrFromAForm) {
  const std::string path = "/rest/v1/short-urls/shorten?longUrl=https://example.com/&format=txt";
  EXPECT_THAT(fetch(service().url(), {.path = path + "&apiKey=" + current_key()}).body,
              ::testing::MatchesRegex("https://s.example/[0-9A-Za-z]{7}"));
  const Json missing = fetch(service().url(), {.path = path}).json();
  EXPECT_EQ(missing["type"], "https://shlink.io/api/error/missing-authentication");
  EXPECT_EQ(missing["param"], "apiKey");
  EXPECT_EQ(fetch(service().url(), {.path = "/rest/v2/tags?apiKey=" + key}).status, 401);

  const Json made =
      fetch(service().url(), {.method = "POST",
                              .path = "/rest/v2/short-urls",
                              .headers = {{"X-Api-Key", key}, {"Content-Type", kFormType}},
                              .body = "longUrl=https://example.com/&tags[]=b&tags[]=a&tags[]=b&"
                                      "pathPrefix=x_&customSlug=my+slug&forwardQuery=false&title="})
          .json();
  EXPECT_EQ(made["shortCode"], "x_my-slug");
  EXPECT_EQ(made["tags"], Json::array({"a", "b"}));
  EXPECT_EQ(made["forwardQuery"], false);
}

TEST_F(Shlink, NormalisesTagsButKeepsThoseOfOurApi) {
  const Json made = shlink("POST", "/short-urls",
                           {{"longUrl", "https://example.com/"},
                            {"customSlug", "theirs"},
                            {"tags", Json::array({"Summer Sale", "  bar", "ÄU", "summer-sale"})}})
                        .json();
  EXPECT_EQ(made["tags"], Json::array({"bar", "summer-sale", "äu"}));
  service().api(key).create("https://example.com/",
                            {{"alias", "ours"}, {"tags", Json::array({"Q1 Ads"})}});
  EXPECT_EQ(listed("tags[]=Summer+Sale"), "theirs of 1");
  EXPECT_EQ(listed("excludeTags[]=BAR"), "ours of 1");
  EXPECT_EQ(listed("tags[]=Q1+Ads"), "ours of 1");
  EXPECT_EQ(shlink("PATCH", "/short-urls/ours", {{"tags", Json::array({"Q1 Ads", "Q2 Ads"})}})
                .json()["tags"],
            Json::array({"Q1 Ads", "q2-ads"}));
}

TEST_F(Shlink, RefusesByNameWhatItWouldOtherwiseIgnore) {
  for (const auto& [name, value] : Json({{"maxVisits", 0},
                                         {"validateUrl", true},
                                         {"shortCodeLength", 3},
                                         {"deviceLongUrls", {{"ios", "https://example.com/"}}},
                                         {"domain", "no.example"},
                                         {"validUntil", "2001-01-01"},
                                         {"customSlug", "a?b"},
                                         {"colour", "red"}})
                                       .get<Json::object_t>()) {
    const Response response =
        shlink("POST", "/short-urls", {{"longUrl", "https://example.com/"}, {name, value}});
    EXPECT_EQ(response.json()["invalidElements"], Json::array({name})) << response;
    EXPECT_THAT(response.json().value("detail", ""), HasSubstr(name));
  }
  EXPECT_EQ(shlink("POST", "/short-urls", 7).json()["type"],
            "https://shlink.io/api/error/malformed-request-body");
  EXPECT_THAT(listed("orderBy=owner-ASC"), HasSubstr(R"("invalidElements":["orderBy"])"));
  EXPECT_EQ(listed(), "of 0");
}

TEST_F(Shlink, ShowsOurRulesAsSeveralOfItsOwnOrNotAtAll) {
  const auto rules_of = [&](const Json& when) {
    const Json rules = Json::array({{{"when", when}, {"url", "https://example.com/a"}}});
    const std::string code =
        service().api(current_key()).create("https://example.com/", {{"rules", rules}});
    return shlink("GET", "/short-urls/" + code + "/redirect-rules");
  };
  const Json both = Json::parse(R"({"os": ["ios", "macos"], "language": ["de", "fr", "it"]})");
  EXPECT_EQ(rules_of(both).json().at("redirectRules").size(), 6U);
  EXPECT_EQ(rules_of(Json::parse(R"({"device": ["tablet"]})")).status, 501);
  EXPECT_EQ(rules_of({{"percent", 20}}).status, 501);
}

TEST_F(Shlink, ListsWithVisitsAndBoundsItsPages) {
  add_clicked_links(1001);
  EXPECT_EQ(listed("itemsPerPage=2&orderBy=visits-DESC"), "c1001 c1000 of 1001");
  EXPECT_EQ(listed("itemsPerPage=2&page=2&orderBy=nonBotVisits"), "c3 c4 of 1001");
  for (const std::string end :
       {"01:00:00+01:00", "01:00:00+0100", "01:00:00%2B01", "00:00:00-0030"}) {
    EXPECT_EQ(listed("itemsPerPage=-1&startDate=2020-01-03&endDate=2020-01-04T" + end),
              "c3 c2 of 2");
  }
  EXPECT_EQ(listed("startDate=2020-01-03&endDate=2020-01-04T00:59:00+0100"), "c2 of 1");
  EXPECT_EQ(listed("page=500&tags[0]=old"), "of 1001");
  EXPECT_THAT(listed("itemsPerPage=-1"), HasSubstr(R"("invalidElements":["itemsPerPage"])"));

  EXPECT_EQ(shlink("GET", "/short-urls/c7").json()["visitsSummary"],
            Json({{"total", 8}, {"nonBots", 7}, {"bots", 1}}));
  const Json sums{{"total", 502'502}, {"nonBots", 501'501}, {"bots", 1001}};
  EXPECT_EQ(shlink("GET", "/visits").json()["visits"]["nonOrphanVisits"], sums);
  EXPECT_EQ(shlink("GET", "/tags/stats").json()["tags"]["data"][0]["visitsSummary"], sums);
  EXPECT_EQ(shlink("PUT", "/tags", {{"oldName", "old"}, {"newName", "new"}}).status, 204);
  EXPECT_EQ(listed("page=500&tags[]=new"), "of 1001");
}

TEST_F(Shlink, TotalsFollowEveryWriter) {
  if (tests_run_on_citus()) GTEST_SKIP() << "it needs a trigger on links, which Citus refuses";
  add_clicked_links(3);
  // A published table needs a key before rows can be deleted from it.
  postgres().sql("CREATE PUBLICATION everything FOR ALL TABLES");
  postgres().sql("DELETE FROM link_counts; INSERT INTO link_counts VALUES (NULL, NULL, 0)");
  service();
  ASSERT_TRUE(eventually([&] {
    return postgres().value(
               "SELECT string_agg(links::text, ' ') FROM link_counts WHERE tag = ''") == "3";
  })) << "an upgraded database is counted once";
  shlink("DELETE", "/short-urls/c1");
  EXPECT_EQ(listed(), "c3 c2 of 2");
  api().post("/api/links/c1/restore");
  postgres().sql("UPDATE links SET owner = 'bob' WHERE code = 'c2'");
  EXPECT_EQ(listed(), "c3 c1 of 2");

  service().restart();
  ASSERT_TRUE(eventually(
      [&] { return postgres().number("SELECT count(*) FROM link_counts WHERE tag = ''") == 2; }));
  key = service().admin_key();
  EXPECT_EQ(listed("itemsPerPage=2"), "c3 c2 of 3");
  postgres().sql(
      "UPDATE link_counts SET tag = NULL, links = 0, is_merged = false WHERE owner = 'bob'");
  EXPECT_EQ(listed("itemsPerPage=2&page=2"), "c1 of 3") << "sums that are not ready are not used";
}

}  // namespace
}  // namespace edgelink::test
