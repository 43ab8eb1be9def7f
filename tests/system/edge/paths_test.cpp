#include <string>

#include "common/purge_tag.hpp"
#include "tests/harness/edge_stack.hpp"

namespace edgelink::test {
namespace {

class EdgePaths : public EdgeTest {
 protected:
  void add_prefix(const std::string& code, const std::string& url) {
    postgres().insert_link(code, url);
    change(code, "forward_path = true");
  }

  void change(const std::string& code, const std::string& assignments) {
    postgres().sql("UPDATE links SET " + assignments + " WHERE code = $1", {code});
    postgres().sql(R"(SELECT log_link_changes('{edit}', '{""}', ARRAY[$1]))", {code});
  }

  std::string location(const std::string& path) { return edge().get(path).location(); }
};

TEST_F(EdgePaths, AnExactCodeWinsAndThenTheLongestPrefix) {
  edge_options.location = "add_header X-Code $edgelink_code;";
  add_prefix("docs", "https://example.com/d/?v=1#top");
  add_prefix("docs/api/v2", "https://example.com/v2");
  add_link("docs/api");
  add_link("plain");
  change("docs", "forward_query = true");
  // The second round is answered from the zone.
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(location("/docs"), "https://example.com/d/?v=1#top");
    EXPECT_EQ(location("/docs/a/b?c"), "https://example.com/d/a/b?v=1&c#top");
    EXPECT_EQ(location("/docs/api"), target_of("docs/api"));
    EXPECT_EQ(location("/docs/api/v1"), "https://example.com/d/api/v1?v=1#top");
    EXPECT_EQ(location("/docs/api/v2/a/b/c/d"), "https://example.com/v2/a/b/c/d");
    EXPECT_EQ(edge().get("/plain/a").status, 404);
  }
  const Response answer = edge().get("/docs/a/b");
  EXPECT_EQ(answer.source(), "shm");
  EXPECT_EQ(answer.header("X-Code"), "docs");
  EXPECT_EQ(answer.header("Cache-Tag"),
            purge_tag_text({"", "docs"}) + "," + purge_tag_text({"", "docs/a/b"}) + "," +
                purge_tag_text({"", "docs/a"}) + "," + purge_tag_text(kDomainsKey));

  add_link("docs/a/b");
  EXPECT_TRUE(eventually([&] { return location("/docs/a/b") == target_of("docs/a/b"); }));
  change("docs/api/v2", "disabled_at = now()");
  EXPECT_TRUE(comes_to_answer(edge(), "docs/api/v2/a/b/c/d", 410));
  change("plain", "forward_path = true");
  EXPECT_TRUE(eventually([&] { return location("/plain/a") == target_of("plain/a"); }));
}

TEST_F(EdgePaths, TheRestGoesOnAsSentButNeverLeavesTheTarget) {
  postgres().sql("INSERT INTO domains VALUES ('', 's.example', 'https://s.example', true)");
  edge_options.server = "location /r/ { edgelink; } rewrite ^/old/(.*) /docs/$1;";
  add_prefix("docs", "https://example.com/d");
  add_prefix("site", "https://example.com/");
  add_prefix("app", "app://");
  const std::string too_long_for_a_code = "/" + std::string(300, 'a');
  for (const std::string& rest : std::vector<std::string>{
           "/", "/A/b/", "/a%2Fb%3fc%23", "/a//b", "/c++", "/(a).", "/%C3%A9%20", "/a;b=c&d",
           "/a...b/.../..c", "/%0D%0Aa:b", too_long_for_a_code}) {
    EXPECT_EQ(location("/docs" + rest), "https://example.com/d" + rest);
    EXPECT_EQ(location("/r/%44ocs" + rest), "https://example.com/d" + rest);
  }
  EXPECT_EQ(location("/docs/é\"\\"), "https://example.com/d/%C3%A9%22%5C");
  EXPECT_EQ(location("/old/a%20%3F"), "https://example.com/d/a%20%3F");
  EXPECT_EQ(location("/site//other.example"), "https://example.com//other.example");
  EXPECT_EQ(location("/app/other.example"), "app://");
  for (const std::string rest :
       {"/a/../b", "/../docs/a", "/a/%2e%2E/b", "/..\\a", "/..%5Ca", "/..;/a", "/%252e%252e/a",
        "/.%09./a", "/..%20", "/%2525252e%2525252e/a"}) {
    EXPECT_EQ(edge().get("/docs" + rest).status, 404) << rest;
  }
  EXPECT_EQ(edge().get("/docs/" + std::string(7990, 'a')).status, 404);
}

TEST_F(EdgePaths, AGuessCostsOneStatementAndOneMissWhateverItsSlashes) {
  postgres_options.settings = "log_statement = all";
  edge_options.http = "edgelink_404_budget 1/h burst=3;";
  with_redis = false;
  add_link("ready");
  ASSERT_TRUE(comes_to_serve_from(edge(), "ready", "shm"));
  EXPECT_EQ(edge().get("/guess/b/c/d/e/f/g").status, 404);
  EXPECT_THAT(postgres().log(), testing::HasSubstr("{guess/b/c/d/e/f/g,guess/b/c,guess/b,guess}"));
  EXPECT_EQ(edge().get("/a/b/c").status, 404);
  EXPECT_EQ(edge().get("/b/c/d").status, 404);
  EXPECT_EQ(edge().get("/c/d/e").status, 429);
}

TEST_F(EdgePaths, NeedNoBackendWhereTheKnownCodesRuleOutABetterLink) {
  edge_options.http = "edgelink_known_codes 4k; edgelink_timeout 300ms;";
  with_redis = false;
  add_prefix("docs", "https://example.com/d");
  add_link("docs/exact");
  ASSERT_TRUE(comes_to_serve_from(edge(), "docs", "shm"));
  wait_until("the filter",
             [&] { return edge().metric(R"(edgelink_known_codes_status{status="ready"})") == 1; });
  const double lookups = edge().metric("edgelink_lookups_total");
  EXPECT_EQ(location("/docs/a/b"), "https://example.com/d/a/b");
  EXPECT_EQ(edge().metric("edgelink_lookups_total"), lookups);
  EXPECT_EQ(edge().metric("edgelink_known_codes_waits_total"), 0);
  postgres().stop();
  EXPECT_EQ(location("/docs/never/seen"), "https://example.com/d/never/seen");
  EXPECT_NE(location("/docs/exact"), "https://example.com/d/exact");
  EXPECT_THAT(edge().get("/none/a"), IsOutage());
}

TEST_F(EdgePaths, OutliveAnOutageInAZoneThatHoldsEveryLink) {
  edge_options.http = "edgelink_preload on; edgelink_timeout 300ms;";
  with_redis = false;
  add_prefix("docs", "https://example.com/d");
  add_link("docs/exact");
  wait_until("the preload", [&] { return edge().metric("edgelink_zone_complete") == 1; });
  postgres().stop();
  const Response answer = edge().get("/docs/never/seen");
  EXPECT_EQ(answer.location(), "https://example.com/d/never/seen");
  EXPECT_EQ(answer.source(), "stale");
  EXPECT_EQ(location("/docs/exact"), target_of("docs/exact"));
  EXPECT_THAT(edge().get("/none/a"), IsOutage());
}

}  // namespace
}  // namespace edgelink::test
