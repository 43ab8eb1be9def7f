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
    EXPECT_EQ(edge().get("/" + cdn.name + "/soon/?a=1").header(cdn.tag_header),
              purge_tag_text({.code = "soon"}));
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
