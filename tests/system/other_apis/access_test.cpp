#include "tests/harness/browser.hpp"
#include "tests/harness/mock_server.hpp"
#include "tests/harness/shipped_edge.hpp"
#include "tests/system/other_apis/other_apis_test.hpp"

namespace edgelink::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TEST_F(OtherApis, KeepOwnersAndDomainsApart) {
  add_clicked_links(1);
  for (const std::string& stranger :
       {service().add_key("bob"), service().add_key("ann", {"--domain", "go.example"})}) {
    key = stranger;
    for (const std::string method : {"GET", "PATCH", "DELETE"}) {
      EXPECT_EQ(shlink(method, "/short-urls/c1?domain=s.example").status, 404) << method;
    }
    EXPECT_EQ(shlink("POST", "/short-urls/c1/redirect-rules?domain=s.example").status, 404);
    EXPECT_EQ(shlink("PUT", "/tags", {{"oldName", "old"}, {"newName", "new"}}).status, 404);
    EXPECT_EQ(shlink("DELETE", "/tags?tags[]=old").status, 204);
    EXPECT_EQ(
        shlink("GET", "/short-urls?domain=DEFAULT").json()["shortUrls"]["pagination"]["totalItems"],
        0);
    EXPECT_EQ(shlink("GET", "/tags/stats").json()["tags"]["data"], Json::array());
    EXPECT_EQ(shlink("GET", "/visits").json()["visits"]["nonOrphanVisits"]["total"], 0);
    EXPECT_EQ(yourls("action=expand&shorturl=https://s.example/c1").status, 404);
    EXPECT_EQ(yourls("action=stats&limit=5").json()["stats"],
              Json({{"total_links", 0}, {"total_clicks", 0}}));
    EXPECT_EQ(yourls("action=shorturl&url=https://example.com/1").json()["status"], "success");
  }
  EXPECT_EQ(shlink("POST", "/short-urls", {{"longUrl", "https://example.com/"}}).json()["domain"],
            "go.example");
  EXPECT_EQ(api().get("/api/links/c1").json()["tags"], Json::array({"old"}));
}

TEST_F(OtherApis, HeedScopesAndRateLimits) {
  add_clicked_links(1);
  const Json wanted{{"longUrl", "https://example.com/"}};
  key = service().add_key("ann", {"--scope", "read"});
  for (const auto& [method, path] : Headers{{"POST", "/short-urls"},
                                            {"GET", "/short-urls/shorten"},
                                            {"PATCH", "/short-urls/c1"},
                                            {"PUT", "/short-urls/c1"},
                                            {"DELETE", "/short-urls/c1"},
                                            {"POST", "/short-urls/c1/redirect-rules"},
                                            {"PUT", "/tags"},
                                            {"DELETE", "/tags"}}) {
    EXPECT_EQ(shlink(method, path).status, 403) << method << path;
  }
  EXPECT_EQ(yourls("action=shorturl&url=https://example.com/").status, 403);

  key = service().add_key("ann", {"--scope", "create", "--rate", "2/1h"});
  for (const char* path : {"/short-urls", "/short-urls/c1", "/tags", "/visits", "/domains"}) {
    EXPECT_EQ(shlink("GET", path).status, 403) << path;
  }
  EXPECT_EQ(yourls("action=expand&shorturl=c1").status, 403);
  EXPECT_EQ(shlink("POST", "/short-urls", wanted).status, 200);
  EXPECT_EQ(yourls("action=shorturl&url=https://example.com/b").status, 200);
  EXPECT_TRUE(shlink("POST", "/short-urls", wanted).has_header("Retry-After"));
  const Response limited = yourls("action=shorturl&url=https://example.com/c");
  EXPECT_EQ(limited.status, 429);
  EXPECT_EQ(limited.json()["code"], "error:flood");

  key = service().add_key("bob", {"--rate", "2/1h"});
  const Json own{{"longUrl", "https://example.com/"}, {"customSlug", "bobs"}};
  ASSERT_EQ(shlink("POST", "/short-urls", own).status, 200);
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(shlink("PATCH", "/short-urls/bobs", Json{{"validUntil", "soon"}}).status, 400);
  }
  EXPECT_EQ(shlink("PATCH", "/short-urls/bobs", Json{{"title", "Not limited"}}).status, 200);
}

TEST_F(OtherApis, ABrowserCallsAllThreeFromAListedOriginOnly) {
  const auto page = [](const Request&) {
    return Response{.status = 200, .headers = {{"Content-Type", "text/html"}}, .body = "<p>An app"};
  };
  const MockServer listed(page);
  const MockServer unlisted(page);
  service_options.settings += "cors_origins = ['" + listed.url() + "']";
  const std::string script =
      "const [api, key] = " + Json::array({service().url(), current_key()}).dump() + R"(;
    const json = {'Content-Type': 'application/json'};
    return Promise.all([
      ['/api/links', 'POST', {...json, Authorization: 'Bearer ' + key}, '{"url": "https://example.com/"}'],
      ['/rest/v3/short-urls/none', 'PATCH', {...json, 'X-Api-Key': key}, '{}'],
      ['/rest/v3/short-urls', 'GET', {'X-Api-Key': 'wrong'}],
      ['/yourls-api.php', 'POST', {}, new URLSearchParams({signature: key, action: 'version'})],
    ].map(([path, method, headers, body]) => fetch(api + path, {method, headers, body}).then(
        (answer) => answer.headers.has('X-Request-Id') && answer.status, () => 'blocked')));)";
  Browser browser;
  browser.open(listed.url("/"));
  EXPECT_EQ(browser.run(script), Json::array({201, 404, 401, 200}));
  browser.open(unlisted.url("/"));
  EXPECT_EQ(browser.run(script), Json::array({"blocked", "blocked", "blocked", "blocked"}));
  EXPECT_EQ(postgres().number("SELECT count(*) FROM links"), 1);
}

TEST_F(ShippedConfiguration, KeysInAQueryReachNoLog) {
  service_options.settings = "log_requests = true";
  const std::string key = service().admin_key();
  changes = {{"127.0.0.1:8081", "127.0.0.1:" + std::to_string(service().port())}};
  load("api");
  const auto expect_statuses = [&](int good, int bad) {
    for (const char* host : {"s.example", "api.s.example"}) {
      const Headers headers{{"Host", host}, {"Referer", "https://app.example/?key=" + key}};
      for (const std::string path :
           {"/yourls-api.php?action=version&signature=",
            "/rest/v3/short-urls/shorten?longUrl=https://example.com&apiKey="}) {
        EXPECT_EQ(visit(path + key, headers).status, good) << host << path;
        EXPECT_EQ(visit(path + key + "&a=%00", headers).status, bad) << host << path;
      }
    }
  };
  expect_statuses(200, 400);
  EXPECT_EQ(visit("/yourls-api.php/%00?signature=" + key).status, 400);
  service().stop();
  expect_statuses(502, 502);

  const auto logs = [&] { return read_file(files.path("api.log")) + access_log(); };
  ASSERT_TRUE(eventually([&] { return lines_of(logs()).size() >= 17; }));
  EXPECT_THAT(logs() + read_file(files.path("error.log")) + shipped->log() + service().log(),
              ::testing::AllOf(HasSubstr("/yourls-api.php"), Not(HasSubstr(key))));
}

}  // namespace
}  // namespace edgelink::test
