#include "tests/system/other_apis/other_apis_test.hpp"

namespace edgelink::test {
namespace {

using ::testing::HasSubstr;

// One operation, as one of the three APIs spells it.
struct Operation {
  std::string scope;
  std::string method;
  std::string path;
  Json body;
  std::string history;  // the action that it records for the link c1, if any
};

const Json kShlinkRules = Json::parse(R"({"redirectRules": [{"longUrl": "https://example.com/ios",
    "conditions": [{"type": "device", "matchKey": null, "matchValue": "ios"}]}]})");

// Each succeeds after those before it.
const std::vector<Operation> kOperations{
    {"read", "GET", "/api/links"},
    {"read", "GET", "/api/links/c1"},
    {"read", "GET", "/api/links/c1/history"},
    {"read", "GET", "/api/links/c1/stats"},
    {"read", "GET", "/api/stats/top"},
    {"read", "GET", "/rest/v3/short-urls"},
    {"read", "GET", "/rest/v3/short-urls/c1"},
    {"read", "GET", "/rest/v3/tags"},
    {"read", "GET", "/rest/v3/visits"},
    {"read", "GET", "/rest/v3/domains"},
    {"read", "GET", "/yourls-api.php?action=expand&shorturl=c1"},
    {"read", "GET", "/yourls-api.php?action=stats&limit=1"},
    {"create", "POST", "/api/links", {{"url", "https://example.com/a"}}},
    {"create", "POST", "/api/links/batch", {{"links", {{{"url", "https://example.com/b"}}}}}},
    {"create", "POST", "/rest/v3/short-urls", {{"longUrl", "https://example.com/c"}}},
    {"create", "GET", "/rest/v3/short-urls/shorten?longUrl=https://example.com/d"},
    {"create", "GET", "/yourls-api.php?action=shorturl&url=https://example.com/e"},
    {"create", "GET", "/yourls-api.php?action=shorturl&url=https://example.com/f&keyword=eff"},
    {"edit", "PATCH", "/api/links/c1", {{"title", "ours"}}, "edit"},
    {"edit", "PATCH", "/rest/v3/short-urls/c1", {{"title", "patched"}}, "edit"},
    {"edit", "PUT", "/rest/v3/short-urls/c1", {{"title", "put"}}, "edit"},
    {"edit", "POST", "/rest/v3/short-urls/c1/redirect-rules", kShlinkRules, "edit"},
    {"edit", "PUT", "/rest/v3/tags", {{"oldName", "old"}, {"newName", "new"}}, "edit"},
    {"edit", "DELETE", "/rest/v3/tags?tags[]=new", {}, "edit"},
    {"disable", "DELETE", "/api/links/c1", {}, "disable"},
    {"disable", "DELETE", "/rest/v3/short-urls/c2"}};

bool is_limited(const Operation& operation) {
  return operation.scope == "create" || operation.scope == "edit";
}

class Operations : public OtherApis {
 protected:
  Response send(const Operation& operation, const std::string& api_key) {
    Request request{.method = operation.method,
                    .path = operation.path,
                    .headers = {{"Content-Type", "application/json"}},
                    .body = operation.body.is_null() ? "" : operation.body.dump()};
    if (request.path.starts_with("/api"))
      request.headers.emplace_back("Authorization", "Bearer " + api_key);
    if (request.path.starts_with("/rest")) request.headers.emplace_back("X-Api-Key", api_key);
    if (request.path.starts_with("/yourls")) request.path += "&format=json&signature=" + api_key;
    return fetch(service().url(), request);
  }

  // "disable by ann: a typo", newest first.
  std::vector<std::string> history(const std::string& code) {
    std::vector<std::string> lines;
    const Json reply = api().get("/api/links/" + code + "/history").json();
    for (const Json& item : reply["history"]) {
      lines.push_back(item.value("action", "") + " by " + item.value("by", "") +
                      (item["reason"].is_null() ? "" : ": " + item.value("reason", "")));
    }
    return lines;
  }
};

TEST_F(Operations, EachNeedsItsScopeAndNamesItsCaller) {
  add_clicked_links(2);
  std::map<std::string, std::string> keys;
  for (const char* scope : {"read", "create", "edit", "disable"}) {
    keys[scope] = service().add_key("ann", {"--scope", scope});
  }
  std::vector<std::string> recorded;
  for (const Operation& operation : kOperations) {
    SCOPED_TRACE(operation.method + " " + operation.path);
    for (const auto& [scope, api_key] : keys) {
      if (scope == operation.scope) continue;
      EXPECT_EQ(send(operation, api_key).status, 403) << scope;
    }
    const Response response = send(operation, keys[operation.scope]);
    EXPECT_LT(response.status, 300) << response;
    if (!operation.history.empty())
      recorded.insert(recorded.begin(), operation.history + " by ann");
    EXPECT_EQ(history("c1"), recorded);
  }
  EXPECT_THAT(history("c2").at(0), HasSubstr("disable by ann"));
  EXPECT_EQ(
      postgres().number("SELECT count(*) FROM links WHERE owner = 'ann' AND key_id IS NOT NULL"),
      6);
}

TEST_F(Operations, ASpentRateStopsEveryWriteButATakedown) {
  add_clicked_links(2);
  key = service().add_key("ann", {"--rate", "1/1000h"});
  ASSERT_EQ(shlink("PATCH", "/short-urls/c2", {{"title", "the only write"}}).status, 200);
  for (const Operation& operation : kOperations) {
    const Response response = send(operation, key);
    EXPECT_EQ(response.status == 429 && response.has_header("Retry-After"), is_limited(operation))
        << operation.method << " " << operation.path << response;
  }
  EXPECT_EQ(history("c1"), std::vector<std::string>{"disable by ann"});
}

TEST_F(Operations, ABlockedOwnerCanOnlyReadAndDisable) {
  add_clicked_links(2);
  ASSERT_EQ(cli({"block", "owner", "ann"}).status, 0);
  for (const Operation& operation : kOperations) {
    const Response response = send(operation, current_key());
    EXPECT_EQ(contains(response.body, "is blocked"), is_limited(operation))
        << operation.method << " " << operation.path << response;
  }
  EXPECT_EQ(postgres().number("SELECT count(*) FROM links WHERE tags = '{old}'"), 2);
}

TEST_F(Operations, ALinkShowsTheAdminsDisableAndItsHistoryBoth) {
  add_clicked_links(2);
  const ApiClient ann = service().api(current_key());
  ann.del("/api/links/c1?reason=typo");
  for (int i = 0; i < 2; ++i) {
    api().del("/api/links/c1?reason=phishing");
    api().del("/api/links/c2?reason=phishing");
    ann.del("/api/links/c1?reason=again");
    shlink("DELETE", "/short-urls/c2");
  }
  for (const std::string code : {"c1", "c2"}) {
    const Json link = ann.get("/api/links/" + code).json();
    EXPECT_EQ(link["disabled_by"], "admin");
    EXPECT_EQ(link["disabled_reason"], "phishing");
  }
  using Lines = std::vector<std::string>;
  EXPECT_EQ(history("c1"), (Lines{"disable by admin: phishing", "disable by ann: typo"}));
  EXPECT_EQ(history("c2"),
            (Lines{"disable by ann: deleted through Shlink's API", "disable by admin: phishing"}));
  EXPECT_EQ(shlink("GET", "/short-urls/c2").status, 404);
}

TEST_F(Operations, ARetryFinishesARenameThatWasInterrupted) {
  add_clicked_links(1500);
  const Json rename{{"oldName", "old"}, {"newName", "new"}};
  const auto tags = [&] { return shlink("GET", "/tags").json()["tags"]["data"]; };
  postgres().sql(
      "ALTER TABLE links ADD CONSTRAINT interrupts CHECK (code <> 'c1400' OR tags = '{old}')");
  ASSERT_GE(shlink("PUT", "/tags", rename).status, 500);
  // Citus gives the links in another order, so the first batch may be the one that fails.
  if (!tests_run_on_citus()) {
    EXPECT_EQ(tags(), Json::array({"new", "old"}));
  }
  postgres().sql("ALTER TABLE links DROP CONSTRAINT interrupts");

  EXPECT_EQ(shlink("PUT", "/tags", rename).status, 204);
  EXPECT_EQ(tags(), Json::array({"new"}));
  EXPECT_EQ(shlink("GET", "/short-urls?tags[]=new").json()["shortUrls"]["pagination"]["totalItems"],
            1500);
  EXPECT_EQ(api().get("/api/links/c1400/history").json()["history"].at(0)["changes"]["tags"],
            Json({{"old", {"old"}}, {"new", {"new"}}}));
  EXPECT_EQ(shlink("PUT", "/tags", rename).status, 404);
  shlink("PATCH", "/short-urls/c1", {{"tags", {"old"}}});
  EXPECT_EQ(shlink("PUT", "/tags", rename).status, 409);
  EXPECT_EQ(cli({"rename-tag", "old", "older", "--owner", "ann"}).out,
            "Renamed the tag of 1 link.\n");
}

}  // namespace
}  // namespace edgelink::test
