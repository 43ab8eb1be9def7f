#include "common/purge_tag.hpp"
#include "tests/harness/edge_stack.hpp"
#include "tests/harness/mock_server.hpp"

namespace edgelink::test {
namespace {

using testing::HasSubstr;
using OtherModules = EdgeTest;

TEST_F(OtherModules, SeeTheVariablesInHeadersAndLogsEvenAfterAnErrorPage) {
  const TempDir logs;
  const std::string log = logs.path() + "/access.log";
  edge_options.http =
      "log_format links '$status $edgelink_source $edgelink_code $edgelink_target';";
  edge_options.server = "access_log " + log + R"( links;
      error_page 404 /missing;
      location = /missing { internal; return 200 "no $edgelink_code here"; })";
  edge_options.location = "add_header X-Link '$edgelink_code $edgelink_target';";
  add_link("a");

  EXPECT_EQ(edge().get("/a.").header("X-Link"), "a " + target_of("a"));
  const Response missing = edge().get("/b");
  EXPECT_EQ(missing.status, 404);
  EXPECT_EQ(missing.body, "no b here");
  EXPECT_EQ(missing.header("Cache-Control"), "public, max-age=0, s-maxage=10");
  edge().stop();
  EXPECT_EQ(read_file(log), "302 primary a " + target_of("a") + "\n404 primary b -\n");
}

TEST_F(OtherModules, KeepTheOutageHeadersOnAnErrorPage) {
  edge_options.server = "error_page 503 @sorry; location @sorry { return 200 sorry; }";
  postgres().stop();
  const Response answer = edge().get("/a");
  EXPECT_THAT(answer, IsOutage());
  EXPECT_EQ(answer.body, "sorry");
}

TEST_F(OtherModules, CanSendUnknownCodesToAnotherLink) {
  edge_options.location = "error_page 404 = /home;";
  add_link("home");
  const Response answer = edge().get("/unknown");
  EXPECT_THAT(answer, Redirects("home"));
  EXPECT_EQ(answer.header("Cache-Control"), "public, max-age=0, s-maxage=10");
  EXPECT_EQ(answer.header("Cache-Tag"), purge_tag_text({.code = "unknown"}) + ',' +
                                            purge_tag_text(kDomainsKey) + ',' +
                                            purge_tag_text({.code = "home"}));
}

TEST_F(OtherModules, CanSendAnOutageToAnotherLinkThatNobodyKeeps) {
  edge_options.location = "error_page 503 = /home;";
  add_link("home");
  ASSERT_TRUE(eventually([&] { return edge().get("/home").source() == "shm"; }));
  postgres().stop();
  const Response answer = edge().get("/unknown");
  EXPECT_THAT(answer, Redirects("home"));
  EXPECT_EQ(answer.header("Cache-Control"), "no-store");
  EXPECT_FALSE(answer.has_header("Retry-After"));
}

TEST_F(OtherModules, CanFallBackToAnApplicationWhoseAnswersArePrivate) {
  const MockServer application([](const Request&) {
    return Response{.status = 200, .headers = {{"Cache-Control", "private"}}};
  });
  edge_options.location = "edgelink_cdn fastly; error_page 404 = @old;";
  edge_options.server = "location @old { proxy_pass " + application.url() + "; }";
  const Response answer = edge().get("/account");
  EXPECT_EQ(answer.status, 200);
  EXPECT_EQ(answer.header("Cache-Control"), "private");
  EXPECT_FALSE(answer.has_header("Surrogate-Control"));
  EXPECT_EQ(answer.header("Surrogate-Key"),
            purge_tag_text({.code = "account"}) + ' ' + purge_tag_text(kDomainsKey));
}

TEST_F(OtherModules, CannotLiftALifetimeWithAnInheritedExpires) {
  edge_options.server = "location /e/ { edgelink; expires 1y; }";
  edge_options.location = "add_header X-Sent $sent_http_cache_control;";
  add_link("a");
  EXPECT_EQ(edge().get("/e/a").header("Cache-Control"), "public, max-age=0, s-maxage=60");
  EXPECT_EQ(edge().get("/a").header("X-Sent"), "public, max-age=0, s-maxage=60");
}

TEST_F(OtherModules, LimitRequestsByCode) {
  edge_options.http = "limit_req_zone $edgelink_code zone=codes:64k rate=1r/m;";
  edge_options.location = "limit_req zone=codes; limit_req_status 429;";
  add_link("a");
  add_link("b");
  EXPECT_THAT(edge().get("/a"), Redirects("a"));
  EXPECT_EQ(edge().get("/a/").status, 429);
  EXPECT_THAT(edge().get("/b"), Redirects("b"));
}

TEST_F(OtherModules, CanAskInASubrequest) {
  edge_options.server = R"(
      location = /gate { auth_request /look+; empty_gif; }
      location = /copy { mirror /look; return 204; })";
  add_link("look");
  EXPECT_EQ(edge().get("/copy").status, 204);
  EXPECT_EQ(edge().get("/gate").status, 200);
}

TEST_F(OtherModules, PrometheusAcceptsTheMetrics) {
  add_link("a");
  edge().get_all({"/a", "/b"});
  edge().get("/a");
  EXPECT_EQ(edge().metric(R"(edgelink_answers_total{status="302",source="shm"})"), 1);
  EXPECT_EQ(edge().metric(R"(edgelink_answers_total{source="primary"})"), 2);
  EXPECT_EQ(edge().metric(R"(edgelink_answer_duration_seconds_bucket{le="+Inf"})"), 3);
  EXPECT_EQ(edge().metric("edgelink_zone_entries"), 2);
  const Outcome check = run({"promtool", "check", "metrics"}, {.input = edge().metrics()});
  EXPECT_EQ(check.status, 0) << check.err;
  EXPECT_THAT(edge().get("/metrics").header("Content-Type"), HasSubstr("version=0.0.4"));
}

}  // namespace
}  // namespace edgelink::test
