#include "tests/harness/country_file.hpp"
#include "tests/harness/edge_stack.hpp"

namespace edgelink::test {
namespace {

using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Not;

constexpr const char* kIphone =
    "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) Mobile/15E148";
constexpr const char* kAndroidPhone =
    "Mozilla/5.0 (Linux; Android 14; Pixel 8) Chrome/126.0 Mobile Safari/537.36";
constexpr const char* kAndroidTablet =
    "Mozilla/5.0 (Linux; Android 13; SM-X700) Chrome/126.0 Safari/537.36";

class LinkFeatures : public EdgeTest {
 protected:
  // Changes the link as an edit does.
  void edit(const std::string& code, const std::string& assignments) {
    postgres().sql("UPDATE links SET " + assignments + " WHERE code = $1", {code});
    postgres().sql(R"(SELECT log_link_changes('{edit}', '{""}', ARRAY[$1]))", {code});
  }

  void add_link_with(const std::string& code, const std::string& assignments) {
    add_link(code);
    edit(code, assignments);
  }

  // Each rule leads to the target_of() its name.
  static std::string rules(const std::vector<std::pair<std::string, std::string>>& conditions) {
    Json list = Json::array();
    for (const auto& [name, when] : conditions) {
      list.push_back({{"when", Json::parse(when)}, {"url", target_of(name)}});
    }
    return "rules = '" + list.dump() + "'";
  }

  static std::string starts_at(std::int64_t unix_ms) {
    return "starts_at = 'epoch'::timestamptz + interval '" + std::to_string(unix_ms) + " ms'";
  }
};

TEST_F(LinkFeatures, ALinkIsA404UntilItsStartEvenOnHits) {
  edge_options.location = "edgelink_negative_s_maxage 1h; edgelink_stale_if_error 1d;";
  edge_options.server =
      "location /paged/ { edgelink; edgelink_negative_s_maxage 1h; error_page 404 /none; }";
  add_link_with("later", starts_at(unix_ms_now() + 900'000));
  for (const char* path : {"/later", "/later+", "/paged/later"}) {
    const Response early = edge().get(path);
    EXPECT_EQ(early.status, 404);
    EXPECT_THAT(early.header("Cache-Control"), MatchesRegex("public, max-age=0, s-maxage=8.."));
    EXPECT_THAT(early.body, Not(HasSubstr("example.com")));
  }

  const std::int64_t start = unix_ms_now() + 700;
  add_link_with("soon", starts_at(start));
  await_log(edge());
  ASSERT_TRUE(eventually([&] {
    const std::int64_t before = unix_ms_now();
    const Response answer = edge().get("/soon");
    EXPECT_TRUE(answer.status == 404 ? before < start : unix_ms_now() >= start) << answer;
    EXPECT_TRUE(answer.status != 404 || answer.header("Cache-Control") == "private, max-age=0");
    return answer.status == 302;
  }));
  EXPECT_EQ(edge().get("/soon").source(), "shm");

  postgres().disable_link("later");
  EXPECT_TRUE(comes_to_answer(edge(), "later", 410));
}

TEST_F(LinkFeatures, TheFirstRuleWhoseConditionsAllHoldWins) {
  edge_options.location = "edgelink_cdn cloudflare;";
  add_link_with("app", rules({{"de-ios", R"({"os": ["ios"], "country": ["DE", "AT"]})"},
                              {"tablet", R"({"device": ["tablet"]})"},
                              {"ios", R"({"os": ["ios"]})"},
                              {"android", R"({"os": ["android"]})"},
                              {"brazil", R"({"language": ["pt-br"]})"},
                              {"german", R"({"language": ["fr", "de"]})"},
                              {"windows", R"({"os": ["windows"], "device": ["desktop"]})"},
                              {"macos", R"({"os": ["macos"]})"},
                              {"chromeos", R"({"os": ["chromeos"]})"},
                              {"linux", R"({"os": ["linux"]})"}}));
  const std::pair<Headers, std::string> visits[] = {
      {{}, "app"},
      {{{"User-Agent", kIphone}, {"CF-IPCountry", "at"}}, "de-ios"},
      {{{"User-Agent", kIphone}, {"CF-IPCountry", "FR"}}, "ios"},
      {{{"User-Agent", kAndroidPhone}, {"CF-IPCountry", "DE"}}, "android"},
      {{{"User-Agent", kAndroidTablet}}, "tablet"},
      {{{"User-Agent", "Mozilla/5.0 (Windows NT 10.0; Win64; x64) Chrome/126.0"}}, "windows"},
      {{{"User-Agent", "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) Safari/605"}}, "macos"},
      {{{"User-Agent", "Mozilla/5.0 (X11; CrOS x86_64 14541.0.0) Chrome/126.0"}}, "chromeos"},
      {{{"User-Agent", "Mozilla/5.0 (X11; Linux x86_64; rv:127.0) Firefox/127.0"}}, "linux"},
      {{{"Accept-Language", "de-AT,en;q=0.9"}}, "german"},
      {{{"Accept-Language", "en;q=0.5, DE ; q=0.8, *"}}, "german"},
      {{{"Accept-Language", "en-GB,de;q=0.9"}}, "app"},
      {{{"Accept-Language", "de;q=0,den"}}, "app"},
      {{{"Accept-Language", "pt-BR"}}, "brazil"},
      {{{"Accept-Language", "pt"}}, "app"},
      {{{"Accept-Language", ";;,q=,;q=nan,de;q=x"}}, "app"},
  };
  for (const auto& [headers, name] : visits) {
    const Response answer = edge().get("/app", headers);
    EXPECT_THAT(answer, Redirects(name)) << testing::PrintToString(headers);
    EXPECT_EQ(answer.header("Cache-Control"), "private, max-age=0");
    EXPECT_FALSE(answer.has_header("CDN-Cache-Control"));
  }
  EXPECT_EQ(edge().metric("edgelink_lookups_total"), 1);

  const std::string preview = edge().get("/app+", {{"User-Agent", kIphone}}).body;
  EXPECT_THAT(preview, HasSubstr("href=\"" + target_of("ios") + '"'));
  EXPECT_THAT(preview, HasSubstr("Visitors on iOS in DE or AT. <code>" + target_of("de-ios")));
  for (const char* name : {"tablet", "linux", "app"}) {
    EXPECT_THAT(preview, HasSubstr("<code>" + target_of(name) + "</code>"));
  }
}

TEST_F(LinkFeatures, ACountryComesFromTheDatabaseIfNoHeaderNamesOne) {
  const TempDir files;
  edge_options.http = "edgelink_country_database " +
                      files.write("countries.mmdb", country_database_bytes(127, "NZ")) + ";";
  add_link_with("shop", rules({{"nz", R"({"country": ["NZ"]})"}}));
  EXPECT_THAT(edge().get("/shop"), Redirects("nz"));
  EXPECT_THAT(edge().get("/shop", {{"CF-IPCountry", "FR"}}), Redirects("shop"));
}

TEST_F(LinkFeatures, TravelThroughRedisAndLeaveItWhenErased) {
  const std::string long_name(7900, 'x');
  add_link_with("app", rules({{long_name, R"({"os": ["ios"]})"}}) +
                           ", forward_query = true, "
                           "replace_query = true, url = url || '?a=1&b=' || repeat('y', 7900)");
  ASSERT_EQ(edge().get("/app").status, 302);
  const auto stored = [&] { return redis().command({"GET", redis_key_of("app")}).text; };
  ASSERT_TRUE(eventually([&] { return !stored().empty(); }));
  const Edge other(connected(EdgeOptions{.http = "edgelink_zone 256k;"}));
  EXPECT_THAT(other.get("/app", {{"User-Agent", kIphone}}), RedirectsFrom("redis", long_name));
  EXPECT_THAT(other.get("/app?a=2"), RedirectsFrom("shm", "app?a=2&b=" + std::string(7900, 'y')));

  edit("app", "url = NULL, rules = NULL, disabled_at = now(), erased_at = now()");
  EXPECT_TRUE(comes_to_answer(edge(), "app", 410));
  EXPECT_TRUE(eventually([&] { return !contains(stored(), "example.com"); }));
}

TEST_F(LinkFeatures, TheVisitorsValueReplacesTheTargetsAndTheRestKeepsItsBytes) {
  const struct {
    std::string own, query, merged;
  } cases[] = {
      {"?s=mail&x=%2f+y#a?s=1", "s=sms", "?s=sms&x=%2f+y#a?s=1"},
      {"?a=1&b=2&a=3", "c=4&a=5&a=6", "?a=5&a=6&b=2&c=4"},
      {"?utm%5Fid=1&a+b=2", "utm_id=&a%20b", "?utm_id=&a%20b"},
      {"?ab=1&A=2&&flag&", "a=3", "?ab=1&A=2&&flag&a=3"},
      {"#top", "a=<", "?a=%3C#top"},
  };
  int number = 0;
  for (const auto& [own, query, merged] : cases) {
    const std::string code = "m" + std::to_string(++number);
    add_link_with(code, "forward_query = true, replace_query = true, url = url || '" + own + "'");
    EXPECT_THAT(edge().get(std::string("/").append(code).append("?").append(query)),
                Redirects(code + merged));
  }
  add_link_with("fixed", "replace_query = true, url = url || '?a=1'");
  EXPECT_THAT(edge().get("/fixed?a=2"), Redirects("fixed?a=1"));
}

TEST_F(LinkFeatures, ATargetMayOpenAnAppButNeverRunAScript) {
  int number = 0;
  for (const std::string target :
       {"mailto:a@example.com?subject=Hi", "tel:+15550100", "my-app2://open/7"}) {
    const std::string code = "app" + std::to_string(++number);
    postgres().insert_link(code, target);
    EXPECT_EQ(edge().get("/" + code).location(), target);
  }
  EXPECT_THAT(edge().get("/app2+").body, HasSubstr("<h1>tel:</h1><p><code>tel:+15550100</code>"));
  add_link_with("script", R"(rules = '[{"when": {"os": ["ios"]}, "url": "javascript:x"}]')");
  EXPECT_THAT(edge().get("/script+"), IsOutage());
}

TEST_F(LinkFeatures, ALanguageRuleLooksPastAScript) {
  add_link_with("zh", rules({{"taiwan", R"({"language": ["zh-TW"]})"}}));
  const auto visit = [&](const char* tag) { return edge().get("/zh", {{"Accept-Language", tag}}); };
  EXPECT_THAT(visit("zh-Hant-TW,zh;q=0.9"), Redirects("taiwan"));
  for (const char* tag : {"zh", "zh-Hant", "zh-Hans-CN", "zh-x-tw", "en-TW"}) {
    EXPECT_THAT(visit(tag), Redirects("zh")) << tag;
  }
}

TEST_F(LinkFeatures, SplitsTakeSuccessiveSharesAndKeepAVisitorOnOneSide) {
  edge_options.server = "set_real_ip_from 127.0.0.1; real_ip_header X-Forwarded-For;";
  add_link_with("split", rules({{"a", R"({"percent": 20})"}, {"b", R"({"percent": 30})"}}));
  const auto visit = [](const Edge& edge, const std::string& before, const std::string& after) {
    std::vector<Request> requests(250, {.path = "/split"});
    for (std::size_t i = 0; i < requests.size(); ++i) {
      requests[i].headers = {{"X-Forwarded-For", (before + std::to_string(i)).append(after)}};
    }
    std::vector<std::string> targets;
    for (const Response& answer : fetch_all(edge.url(), requests, 8)) {
      targets.push_back(answer.location());
    }
    return targets;
  };
  const std::vector<std::string> targets = visit(edge(), "192.0.2.", "");
  EXPECT_NEAR(std::ranges::count(targets, target_of("a")), 50, 20);
  EXPECT_NEAR(std::ranges::count(targets, target_of("b")), 75, 20);
  EXPECT_NEAR(std::ranges::count(targets, target_of("split")), 125, 20);
  const Edge other(connected(edge_options));
  EXPECT_EQ(visit(other, "::ffff:192.0.2.", ""), targets);
  EXPECT_EQ(visit(edge(), "2001:db8:0:", "::1"), visit(other, "2001:db8:0:", "::2"));
  // An edge that knows no percent reads this view.
  EXPECT_EQ(postgres().number("SELECT count(rules) FROM link_records_v2"), 0);
}

}  // namespace
}  // namespace edgelink::test
