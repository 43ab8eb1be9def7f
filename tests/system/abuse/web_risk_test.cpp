#include <atomic>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include "tests/harness/mock_server.hpp"
#include "tests/system/abuse/abuse_test.hpp"

namespace edgelink::test {
namespace {

using ::testing::HasSubstr;

Response threat_if_named_evil(const Request& request) {
  return {
      .status = 200,
      .body =
          contains(request.path, "evil")
              ? R"({"threat": {"threatTypes": ["MALWARE"], "expireTime": "2030-01-01T00:00:00Z"}})"
              : "{}"};
}

class WebRiskLookups : public AbuseTest {
 protected:
  // The one place that sets a key, so that no test can reach the real service.
  void configure(const std::string& web_risk_settings, const std::string& abuse_settings = {}) {
    service_options.settings = "[web_risk]\napi_key = 'sesame'\nurl = '" + web_risk.url() + "'\n" +
                               web_risk_settings + "\n[abuse]\n" + abuse_settings;
  }

  void answer_with(const Response& response) {
    web_risk.set_handler([response](const Request&) { return response; });
  }

  MockServer web_risk{threat_if_named_evil};
};

TEST_F(WebRiskLookups, AThreatIsRefused) {
  configure("timeout = '30s'", "allowed_hosts = ['not-evil.example']");
  EXPECT_EQ(try_create("https://example.com/?a=1&b#private").status, 201);
  EXPECT_EQ(try_create("https://not-evil.example/").status, 201);
  ASSERT_EQ(web_risk.requests().size(), 1U);
  EXPECT_EQ(web_risk.requests()[0].path,
            "/v1/uris:search?threatTypes=MALWARE&threatTypes=SOCIAL_ENGINEERING&"
            "threatTypes=UNWANTED_SOFTWARE&uri=https%3A%2F%2Fexample.com%2F%3Fa%3D1%26b");
  EXPECT_EQ(web_risk.requests()[0].header("X-Goog-Api-Key"), "sesame");

  const Response refused = try_create("https://evil.example/");
  EXPECT_EQ(refused.status, 400);
  EXPECT_THAT(refused.body, HasSubstr("Web Risk as MALWARE"));

  Json links;
  for (int i = 0; i < 40; ++i) {
    links.push_back({{"url", i % 4 == 0 ? "https://evil.example/" : "https://batch.example/"}});
  }
  EXPECT_EQ(count_of(api().post("/api/links/batch", {{"links", links}}).body, "MALWARE"), 10U);
  EXPECT_EQ(postgres().number("SELECT count(*) FROM links WHERE url = 'https://batch.example/'"),
            30);
}

TEST_F(WebRiskLookups, PaddingDoesNotHideAThreat) {
  configure("timeout = '30s'");
  web_risk.set_handler([](const Request& request) {
    return request.path.size() > 2000 ? Response{.status = 414} : threat_if_named_evil(request);
  });
  const std::string padding(3000, 'a');
  EXPECT_EQ(try_create("https://evil.example/?" + padding).status, 400);
  EXPECT_EQ(try_create("https://example.com/evil/" + padding).status, 400);
  EXPECT_EQ(try_create("https://example.com/?" + padding).status, 201);
}

TEST_F(WebRiskLookups, AThreatIsNotRestored) {
  configure("timeout = '30s'");
  insert_old_links("a", 1, "'https://evil.example/'");
  postgres().disable_link("a1");
  EXPECT_THAT(api().post("/api/links/a1/restore", Json::object()).body, HasSubstr("MALWARE"));
  EXPECT_EQ(disabled_count(), 1);
}

TEST_F(WebRiskLookups, ALinkAllowedInAnOutageIsDisabledAfterIt) {
  configure("timeout = '30s'", "recheck_after = '0s'");
  answer_with(
      {.status = 400, .body = R"({"error": {"details": [{"reason": "API_KEY_INVALID"}]}})"});
  const std::string code = api().create("https://evil.example/");
  const std::string harmless = api().create("https://example.com/");
  ASSERT_TRUE(eventually([&] {
    return service().metric(R"(edgelink_web_risk_lookups_total{result="unavailable"})") > 2;
  }));
  web_risk.set_handler(threat_if_named_evil);
  ASSERT_TRUE(eventually([&] { return disabled_by(code) == "web-risk"; }));
  EXPECT_EQ(disabled_by(harmless), "");
  EXPECT_FALSE(contains(service().log(), "sesame"));
}

TEST_F(WebRiskLookups, RechecksLeaveHalfOfTheQuotaToCreates) {
  configure("timeout = '30s'\nlookups = '6/1h'\nwhen_down = 'refuse'", "recheck_after = '0s'");
  for (int i = 0; i < 10; ++i) {
    postgres().insert_link("old" + std::to_string(i), "https://example.com/");
  }
  ASSERT_TRUE(eventually([&] {
    return service().metric(R"(edgelink_web_risk_lookups_total{result="clean"})") == 3 &&
           service().metric(R"(edgelink_web_risk_lookups_total{result="unavailable"})") >= 7;
  }));
  for (const int status : {201, 201, 201, 503}) {
    EXPECT_EQ(try_create("https://example.org/").status, status);
  }
  EXPECT_EQ(web_risk.requests().size(), 6U);
}

TEST_F(WebRiskLookups, NothingButAVerdictPassesWhenRefusing) {
  configure("when_down = 'refuse'\ntimeout = '200ms'");
  for (const Response& answer :
       {Response{.status = 400}, Response{.status = 429}, Response{.status = 200, .body = "<html>"},
        Response{.status = 200, .body = R"({"error": 1})"},
        Response{.status = MockServer::kNeverAnswer}}) {
    answer_with(answer);
    service().restart();
    const Response reply = try_create("https://example.com/");
    EXPECT_EQ(reply.status, 503) << answer;
    EXPECT_TRUE(reply.has_header("Retry-After"));
  }
  web_risk.set_handler(threat_if_named_evil);
  EXPECT_TRUE(eventually([&] { return try_create("https://example.com/").status == 201; }));
}

TEST_F(WebRiskLookups, SlowAnswersHoldUpNoReadOrTakedown) {
  configure("timeout = '60s'", "recheck_popular = 0");
  service_options.settings.insert(0,
                                  "workers = 2\nmax_connections = 16\npostgres_timeout = '60s'\n");
  insert_old_links("a", 2, "'https://example.com/'");
  postgres().disable_link("a2");
  const ApiClient client = api();
  std::future<Response> restore;
  std::future<std::vector<Response>> creates;
  // Destroyed before those two, so that a failure also lets the lookups end.
  std::promise<void> release;
  const auto asked = std::make_shared<std::atomic<bool>>();
  web_risk.set_handler([asked, released = release.get_future().share()](const Request& request) {
    *asked = true;
    released.wait();
    return threat_if_named_evil(request);
  });

  restore = std::async(std::launch::async, [&] { return client.post("/api/links/a2/restore"); });
  ASSERT_TRUE(eventually([&] { return asked->load(); }));
  const std::string item = R"({"url": "https://example.org/"})";
  std::vector<Request> requests(5, {.method = "POST", .path = "/api/links", .body = item});
  requests.resize(
      9, {.method = "POST", .path = "/api/links/batch", .body = R"({"links": [)" + item + "]}"});
  creates =
      std::async(std::launch::async, [&client, requests] { return client.request_all(requests); });
  ASSERT_TRUE(eventually([&] { return service().metric("edgelink_api_connections") > 10; }));

  EXPECT_EQ(client.del("/api/links/a1").status, 204);
  EXPECT_EQ(client.get("/api/links/a1").json()["state"], "disabled");
  release.set_value();
  EXPECT_EQ(restore.get().status, 200);
  for (const Response& response : creates.get()) {
    EXPECT_EQ(response.status / 100, 2) << response;
  }
}

TEST_F(WebRiskLookups, OnlyTheMostClickedOldLinksAreAskedAbout) {
  configure("timeout = '30s'", "recheck_popular = 2");
  insert_old_links("a", 3, "'https://evil.example/' || i");
  postgres().sql(
      "INSERT INTO click_link_days SELECT i, 0, (now() AT TIME ZONE 'UTC')::date, '', 'a' || i, "
      "'', '', '', '', '' FROM generate_series(1, 3) AS i");
  service();
  ASSERT_TRUE(eventually([&] { return disabled_count() == 2; }));
  EXPECT_EQ(disabled_by("a1"), "");
  EXPECT_EQ(web_risk.requests().size(), 2U);
}

}  // namespace
}  // namespace edgelink::test
