#include "tests/harness/mock_server.hpp"
#include "tests/harness/shipped_edge.hpp"

namespace edgelink::test {
namespace {

// The old system knows every code that starts with "old".
class CutOver : public ShippedConfiguration {
 protected:
  void SetUp() override {
    postgres().sql("INSERT INTO domains VALUES ('', 's.example', 'https://s.example')");
    postgres().insert_link("old-moved", "https://example.com/new");
    postgres().insert_link("old-phish", "https://example.com/bad");
    postgres().disable_link("old-phish");
    postgres().sql(
        "INSERT INTO links (code, url, starts_at) "
        "VALUES ('old-later', 'https://example.com/', now() + interval '1 day')");
    changes = {{"127.0.0.1:8090", "127.0.0.1:" + std::to_string(old_system.port())},
               {"10/s burst=100", "1/h burst=5"}};
    load("cut-over");
  }

  MockServer old_system{[](const Request& request) {
    if (request.method == "POST") return Response{.status = 200, .body = request.body};
    if (!request.path.starts_with("/old")) return Response{.status = 404};
    return Response{.status = 301, .headers = {{"Location", "https://example.com" + request.path}}};
  }};
};

TEST_F(CutOver, LeavesOnlyUnknownCodesAndTheOldApiToTheOldSystem) {
  EXPECT_EQ(visit("/old-moved").location(), "https://example.com/new");
  EXPECT_EQ(visit("/old-phish").status, 410);
  EXPECT_EQ(visit("/old-later").status, 404);
  EXPECT_EQ(visit("/old1", {{"Edgelink-No-Fallback", "1"}}).status, 404);
  EXPECT_THAT(old_system.requests(), testing::IsEmpty());

  const Response old = visit("/old1?a=b", {{"Host", "s.example"}});
  EXPECT_EQ(old.location(), "https://example.com/old1?a=b");
  EXPECT_EQ(old.header("Edgelink-Fallback"), "1");
  EXPECT_FALSE(old.has_header("Cache-Control"));
  EXPECT_EQ(old_system.requests().at(0).header("Host"), "s.example");
  for (const char* path : {"/rest/v3/short-urls", "/yourls-api.php?signature=hunter2"}) {
    EXPECT_EQ(fetch(origin, {.method = "POST", .path = path, .body = "url=a"}).body, "url=a");
  }

  postgres().insert_link("old1", "https://example.com/caught-up");
  EXPECT_TRUE(eventually([&] { return visit("/old1").status == 302; }));
  postgres().stop();
  EXPECT_EQ(visit("/old2").status, 503);
}

TEST_F(CutOver, TakesYourlssRedirectToItsFrontPageForA404) {
  old_system.set_handler([](const Request& request) {
    const char* to = request.path == "/old" ? "https://example.com/" : "https://localhost";
    return Response{.status = 302, .headers = {{"Location", to}}};
  });
  const Headers host{{"Host", "localhost"}};
  EXPECT_EQ(visit("/old", host).location(), "https://example.com/");
  for (int i = 0; i < 5; ++i) {
    const Response unknown = visit("/none" + std::to_string(i), host);
    EXPECT_EQ(unknown.status, 404);
    EXPECT_EQ(unknown.location(), "");
  }
  EXPECT_EQ(visit("/none", host).status, 429);
}

TEST_F(CutOver, KeepsKeysInAQueryOutOfItsLogs) {
  for (const int status : {200, MockServer::kHangUp}) {
    old_system.set_handler([status](const Request&) { return Response{.status = status}; });
    for (const std::string path :
         {"/yourls-api.php", "/yourls-api.php/", "/yourls/yourls-api.php", "/rest/v3/a"}) {
      EXPECT_EQ(visit(path + "?signature=hunter2").status, status == 200 ? 200 : 502) << path;
      EXPECT_EQ(visit(path + "/%00?signature=hunter2").status, 400) << path;
    }
  }
  visit("/old-moved");
  ASSERT_TRUE(eventually([&] { return contains(access_log(), "/old-moved"); }));
  EXPECT_THAT(access_log() + read_file(files.path("error.log")) + shipped->log(),
              testing::AllOf(testing::HasSubstr("/yourls-api.php"),
                             testing::Not(testing::HasSubstr("hunter2"))));
}

TEST_F(CutOver, ChargesThe404BudgetOnlyForWhatNeitherSystemKnows) {
  std::vector<Request> requests(400);
  for (std::size_t i = 0; i < requests.size(); ++i) {
    requests[i].path = "/old" + std::to_string(i);
  }
  for (const Response& answer : fetch_all(origin, requests, 20)) {
    ASSERT_EQ(answer.status, 301);
  }
  for (int i = 0; i < 5; ++i) {
    ASSERT_EQ(visit("/guess" + std::to_string(i)).status, 404);
  }
  EXPECT_EQ(visit("/one-more").status, 429);
}

}  // namespace
}  // namespace edgelink::test
