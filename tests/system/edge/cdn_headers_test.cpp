#include "common/purge_tag.hpp"
#include "tests/harness/edge_stack.hpp"

namespace edgelink::test {
namespace {

using CdnHeaders = EdgeTest;

struct ProfileCase {
  std::string name, tag_header, cache_control_suffix, cdn_cache_control, surrogate_control;
};

const std::string kBothStale = ", stale-while-revalidate=30, stale-if-error=600";
const ProfileCase kProfiles[] = {
    {"generic", "Cache-Tag", "", "max-age=60" + kBothStale, ""},
    {"cloudflare", "Cache-Tag", "", "max-age=60" + kBothStale, ""},
    {"fastly", "Surrogate-Key", "", "", "max-age=60" + kBothStale},
    {"cloudfront", "X-Amz-Meta-Cache-Tag", kBothStale, "", ""},
    {"varnish", "xkey", ", stale-while-revalidate=30", "", ""},
    {"bunny", "CDN-Tag", "", "", ""},
};

TEST_F(CdnHeaders, AreThoseThatEachCdnHonours) {
  edge_options.server = "edgelink_stale_while_revalidate 30; edgelink_stale_if_error 10m;";
  for (const ProfileCase& cdn : kProfiles) {
    edge_options.server +=
        "location /" + cdn.name + "/ { edgelink; edgelink_cdn " + cdn.name + "; }";
  }
  add_link("live");
  postgres().insert_link({.code = "counted", .url = target_of("counted"), .cdn_ttl = 0});
  for (const ProfileCase& cdn : kProfiles) {
    SCOPED_TRACE(cdn.name);
    const Response live = edge().get("/" + cdn.name + "/live");
    EXPECT_EQ(live.header("Cache-Control"),
              "public, max-age=0, s-maxage=60" + cdn.cache_control_suffix);
    EXPECT_EQ(live.header("CDN-Cache-Control"), cdn.cdn_cache_control);
    EXPECT_EQ(live.header("Surrogate-Control"), cdn.surrogate_control);
    EXPECT_EQ(live.header(cdn.tag_header), purge_tag_text({.code = "live"}));
    const bool has_vcl = cdn.name == "varnish" || cdn.name == "fastly";
    EXPECT_EQ(live.header("No-Vary-Search"), has_vcl ? "params" : "");
    EXPECT_EQ(edge().get("/" + cdn.name + "/soon/?a=1").header(cdn.tag_header),
              purge_tag_text({.code = "soon"}) + (has_vcl ? " " : ",") + "2d06800538d394c2");
    EXPECT_EQ(edge().get("/" + cdn.name + "/counted").header("Cache-Control"),
              "private, max-age=0");
  }
  postgres().stop();
  for (const ProfileCase& cdn : kProfiles) {
    EXPECT_EQ(edge().get("/" + cdn.name + "/cold").header("Cache-Control"),
              cdn.name == "fastly" ? "private, no-store" : "no-store");
    for (const char* code : {"/cold", "/counted"}) {
      const Response uncacheable = edge().get("/" + cdn.name + code);
      EXPECT_FALSE(uncacheable.has_header("CDN-Cache-Control")) << uncacheable;
      EXPECT_FALSE(uncacheable.has_header("Surrogate-Control")) << uncacheable;
    }
  }
}

TEST_F(CdnHeaders, LetALinkRaiseItsLifetimeOnlyAsFarAsTheOperatorAllows) {
  edge_options.server = R"(
      location /never/ { edgelink; edgelink_s_maxage 0; }
      location /hour/ { edgelink; edgelink_s_maxage_limit 1h; }
      location /week/ { edgelink; edgelink_s_maxage 7d; })";
  postgres().insert_link({.code = "year", .url = target_of("year"), .cdn_ttl = 31'536'000});
  const auto lifetime = [&](const char* path) { return edge().get(path).header("Cache-Control"); };
  EXPECT_EQ(lifetime("/year"), "public, max-age=0, s-maxage=86400");
  EXPECT_EQ(lifetime("/never/year"), "private, max-age=0");
  EXPECT_EQ(lifetime("/hour/year"), "public, max-age=0, s-maxage=3600");
  EXPECT_EQ(lifetime("/week/year"), "public, max-age=0, s-maxage=604800");
}

TEST_F(CdnHeaders, SayWhatAnAnswerDependsOnAndKeepItFromOtherCaches) {
  edge_options.server = R"(
      edgelink_cdn varnish;
      add_header X-Depends $edgelink_depends_on always;
      location /cf/ { edgelink; edgelink_cdn cloudflare; edgelink_cdn_ignores_query on; }
      location /geo/ { edgelink; edgelink_country_header X-Country; }
      location /pages/ { edgelink; error_page 404 /metrics; })";
  postgres().sql(R"(INSERT INTO links (code, url, forward_query, rules) VALUES
      ('query', $1, true, NULL),
      ('ruled', $1, true, '[{"when": {"os": ["ios"], "country": ["DE"]}, "url": "tel:1"}]'),
      ('split', $1, false, '[{"when": {"percent": 50}, "url": "tel:1"}]'))",
                 {target_of("a")});
  const auto caching = [&](const char* path, const Headers& headers = {}) {
    const Response answer = edge().get(path, headers);
    EXPECT_EQ(answer.status, 302) << path;
    EXPECT_FALSE(answer.has_header("No-Vary-Search")) << path;
    return answer.header("Cache-Control").substr(0, 7) + "|" + answer.header("X-Depends") + "|" +
           answer.header("Edgelink-Cache-Control");
  };
  const std::string keyed = "s-maxage=60, stale-while-revalidate=0, stale-if-error=0, key=";
  EXPECT_EQ(caching("/query"), "public,|query|");
  EXPECT_EQ(caching("/query?a"), "private|query|" + keyed + "\"query\"");
  EXPECT_EQ(caching("/cf/query"), "private|query|");
  EXPECT_EQ(caching("/ruled"), "private|query,agent,country|" + keyed + "\"query,agent,country\"");
  EXPECT_EQ(caching("/ruled", {{"CF-IPCountry", "FR"}, {"CF-IPCountry", "DE"}}),
            "private|private|");
  EXPECT_EQ(caching("/geo/ruled"), "private|private|");
  EXPECT_EQ(caching("/split"), "private|private|");
  EXPECT_FALSE(edge().get("/pages/none").has_header("No-Vary-Search"));
}

TEST_F(CdnHeaders, ForbidStaleServingWhereSilenceWouldAllowIt) {
  edge_options.location = "edgelink_cdn cloudflare;";
  edge_options.server = "location /aws/ { edgelink; edgelink_cdn cloudfront; }";
  add_link("live");
  EXPECT_EQ(edge().get("/live").header("CDN-Cache-Control"), "max-age=60, stale-if-error=0");
  EXPECT_EQ(edge().get("/aws/live").header("Cache-Control"),
            "public, max-age=0, s-maxage=60, stale-if-error=0");
  EXPECT_EQ(edge().get("/aws/none").header("Cache-Control"),
            "public, max-age=0, s-maxage=10, stale-if-error=0");
}

TEST_F(CdnHeaders, EndStaleServingByTheExpiry) {
  edge_options.location = "edgelink_cdn cloudflare; edgelink_stale_if_error 1d;";
  edge_options.server = "location /v/ { edgelink; edgelink_cdn varnish; }";
  postgres().insert_link(
      {.code = "brief", .url = target_of("brief"), .expires_at_ms = unix_ms_now() + 560'000});
  EXPECT_THAT(edge().get("/brief").header("CDN-Cache-Control"),
              testing::MatchesRegex("max-age=60, stale-if-error=4.."));
  // Varnish would otherwise add ten seconds of its own.
  EXPECT_EQ(edge().get("/v/brief").header("Cache-Control"),
            "public, max-age=0, s-maxage=60, stale-while-revalidate=0");
}

TEST_F(CdnHeaders, NameTheSourceInCacheStatusWhenAsked) {
  edge_options.server = "location /s/ { edgelink; edgelink_cache_status fra1; }";
  add_link("live");
  EXPECT_EQ(edge().get("/s/live").header("Cache-Status"), "fra1; fwd=uri-miss; detail=primary");
  EXPECT_EQ(edge().get("/s/live").header("Cache-Status"), "fra1; hit; detail=shm");
  EXPECT_FALSE(edge().get("/live").has_header("Cache-Status"));
}

}  // namespace
}  // namespace edgelink::test
