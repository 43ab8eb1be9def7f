#include <string>

#include "common/purge_tag.hpp"
#include "tests/harness/edge_stack.hpp"

namespace edgelink::test {
namespace {

class EdgeFallbacks : public EdgeTest {
 protected:
  void SetUp() override {
    edge_options.server = "edgelink_status 301; add_header X-State $edgelink_state always;";
    postgres().sql("INSERT INTO domains VALUES ('', 's.example', 'https://s.example')");
    postgres().sql(R"(INSERT INTO links (code, url, expires_at, expired_url, starts_at, disabled_at)
        VALUES ('live', 'tel:0', NULL, 'tel:1', NULL, NULL),
               ('expired', 'tel:0', now(), NULL, NULL, NULL),
               ('own', 'tel:0', now(), 'tel:1', NULL, NULL),
               ('cleaned', NULL, now(), 'tel:1', NULL, NULL),
               ('disabled', 'tel:0', now(), 'tel:1', NULL, now()),
               ('later', 'tel:0', NULL, NULL, now() + interval '1 day', NULL))");
  }

  void set_fallbacks() {
    postgres().sql(R"(
        UPDATE domains SET root_url = 'tel:2', not_found_url = 'tel:3', expired_url = 'tel:4';
        SELECT log_link_changes('{domains}', '{""}', '{""}'))");
    wait_until("the fallbacks", [&] { return edge().get("/").status == 302; });
  }

  std::string visit(const std::string& path) {
    const Response answer = edge().get(path);
    return std::to_string(answer.status) + " " + answer.header("X-State") + " " + answer.location();
  }
};

TEST_F(EdgeFallbacks, TheBareNameStopsRedirectingWithTheLinksOfACutOffEdge) {
  edge_options.location = "edgelink_cache_ttl 1s; edgelink_cache_stale 0;";
  set_fallbacks();
  postgres().stop();
  EXPECT_TRUE(comes_to_answer(edge(), "", 503));
  EXPECT_EQ(edge().get("/no%22code").status, 503);
}

TEST_F(EdgeFallbacks, ReplaceOnlyTheBareNameAnUnknownCodeAndAnExpiry) {
  EXPECT_EQ(visit("/"), "404 unknown ");
  EXPECT_EQ(visit("/expired"), "410 expired ");
  const Response unknown = edge().get("/none");
  const Response expired = edge().get("/expired");
  set_fallbacks();

  EXPECT_EQ(visit("/live"), "301 active tel:0");
  EXPECT_EQ(visit("/?a=1"), "302 unknown tel:2");
  EXPECT_EQ(visit("/none"), "302 unknown tel:3");
  EXPECT_EQ(visit("/no%22code"), "302 unknown tel:3");
  EXPECT_EQ(visit("/expired"), "302 expired tel:4");
  EXPECT_EQ(visit("/own"), "302 expired tel:1");
  EXPECT_EQ(visit("/cleaned"), "302 expired tel:1");
  EXPECT_EQ(visit("/own+"), "410 expired ");
  EXPECT_EQ(visit("/disabled"), "410 disabled ");
  EXPECT_EQ(visit("/later"), "404 scheduled ");
  for (const char* header : {"Cache-Control", "Cache-Tag"}) {
    EXPECT_EQ(edge().get("/none").header(header), unknown.header(header));
    EXPECT_EQ(edge().get("/expired").header(header), expired.header(header));
  }
  EXPECT_THAT(expired.header("Cache-Tag"), testing::HasSubstr(purge_tag_text(kDomainsKey)));

  edge().options().location += "edgelink_timeout 100ms;";
  ASSERT_TRUE(edge().reload());
  postgres().stop();
  EXPECT_EQ(visit("/unseen"), "503  ");
}

TEST_F(EdgeFallbacks, SpendTheBudgetAndLeaveACutOverAlone) {
  edge_options.http = "edgelink_404_budget 1/h burst=2;";
  edge_options.server += R"(
      location /cut/ { edgelink; error_page 404 = @old; }
      location @old { return 302 https://example.com/old; })";
  set_fallbacks();
  EXPECT_EQ(edge().get("/cut/none").location(), "https://example.com/old");
  EXPECT_EQ(visit("/guess1"), "302 unknown tel:3");
  EXPECT_EQ(visit("/guess2"), "302 unknown tel:3");
  EXPECT_EQ(visit("/guess3"), "429  ");
}

TEST_F(EdgeFallbacks, AreNoClicks) {
  set_fallbacks();
  const Headers person{
      {"User-Agent", "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"}};
  for (const char* path : {"/", "/none", "/expired", "/own"}) {
    ASSERT_EQ(edge().get(path, person).status, 302);
  }
  ASSERT_EQ(edge().get("/live", person).status, 301);
  edge().stop();
  service();
  const auto total = [&](const char* code) {
    return Json::parse(cli({"stats", code, "--json"}).out)["clicks"];
  };
  wait_until("the click", [&] { return total("live") == 1; });
  EXPECT_EQ(total("own"), 0);
  EXPECT_EQ(total("expired"), 0);
}

}  // namespace
}  // namespace edgelink::test
