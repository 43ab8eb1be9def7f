#include "tests/harness/stack.hpp"

namespace edgelink::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

using Keys = StackTest;

TEST_F(Keys, AShortOneIsAdoptedOnlyIfAskedForAndNeverForAnAdmin) {
  const std::string signature = "0a1b2c3d4e";
  const auto adopt = [&](Arguments flags) {
    flags.insert(flags.begin(), {"keys", "add", "blog", "--key-file", "-"});
    return cli(flags, signature).status;
  };
  EXPECT_EQ(adopt({}), 1);
  EXPECT_EQ(adopt({"--allow-short", "--admin"}), 1);
  ASSERT_EQ(adopt({"--allow-short", "--scope", "read", "--scope", "logs"}), 0);
  EXPECT_EQ(service().api(signature).get("/api/me").json()["scopes"], Json({"read", "logs"}));
  EXPECT_EQ(service().api(signature).get("/api/links?key=" + signature).status, 404);
  EXPECT_EQ(cli({"keys", "revoke", signature}).status, 0);
}

TEST_F(Keys, AreShownOnceAndStoredHashed) {
  const Outcome added = cli({"keys", "add", "zoë's team", "--rate", "100/h"});
  ASSERT_THAT(added.out, ::testing::MatchesRegex("elk_[0-9A-Za-z]{10}_[0-9A-Za-z]{32}\n"));
  const std::string key = lines_of(added.out).at(0);
  const std::string id = key.substr(4, 10);
  const std::string secret = key.substr(15);

  Json me = service().api(key).get("/api/me").json();
  me.erase("last_used_at");
  EXPECT_EQ(me, (Json{{"id", id},
                      {"owner", "zoë's team"},
                      {"admin", false},
                      {"rate", "100/h"},
                      {"scopes", {"read", "create", "edit", "disable"}},
                      {"domains", nullptr},
                      {"expires_at", nullptr}}));
  EXPECT_EQ(service().api(key).get("/api/me?owner=root").status, 400);
  EXPECT_EQ(postgres().value("SELECT id FROM api_keys WHERE hash = sha256($1)", {key}), id);
  EXPECT_THAT(postgres().value("SELECT api_keys::text FROM api_keys"), Not(HasSubstr(secret)));

  const Json admin = Json::parse(cli({"keys", "add", "root", "--admin", "--json"}).out);
  EXPECT_EQ(service().api(admin["key"]).get("/api/me").json()["admin"], true);
  const auto table = lines_of(cli({"keys", "list"}).out);
  ASSERT_EQ(table.size(), 3U);
  EXPECT_THAT(table[1], HasSubstr(id + "  zoë's team  owner  100/h"));
  const Json listed = Json::parse(cli({"keys", "list", "--owner", "root", "--json"}).out);
  ASSERT_EQ(listed.size(), 1U);
  EXPECT_EQ(listed[0]["id"], admin["id"]);
  EXPECT_FALSE(listed[0].contains("key"));

  for (const std::string& owner : Arguments{"", "*", " a", "a\nb", "\xff", std::string(129, 'a')}) {
    EXPECT_NE(cli({"keys", "add", owner}).status, 0) << owner;
  }
  EXPECT_EQ(postgres().number("SELECT count(*) FROM api_keys"), 2);
}

TEST_F(Keys, RevocationReachesEveryInstance) {
  Service other(connected(ServiceOptions{}));
  const std::string revoked = service().add_key("a");
  const std::string kept = service().add_key("a");
  ASSERT_EQ(service().api(revoked).get("/api/me").status, 200);
  ASSERT_EQ(other.api(revoked).get("/api/me").status, 200);

  const Json first = Json::parse(cli({"keys", "revoke", revoked, "--json"}).out);
  for (Service* instance : {&service(), &other}) {
    EXPECT_TRUE(eventually([&] { return instance->api(revoked).get("/api/me").status == 401; }));
    EXPECT_EQ(instance->api(kept).get("/api/me").status, 200);
  }
  EXPECT_EQ(Json::parse(cli({"keys", "revoke", first["id"], "--json"}).out), first);
  EXPECT_EQ(cli({"keys", "revoke", "unknown"}).status, 1);
}

TEST_F(Keys, AreRequiredAndNeverLogged) {
  service_options.settings = "log_requests = true\nlog_level = 'debug'";
  const std::string key = service().add_key("a");
  const ApiClient stranger = service().api("");
  for (const std::string& header :
       Arguments{"", "Bearer", "Basic " + key, "Bearer " + key + "x", key}) {
    const Response response = stranger.get("/api/me", {{"Authorization", header}});
    EXPECT_EQ(response.status, 401) << header;
    EXPECT_THAT(response.header("WWW-Authenticate"), HasSubstr("Bearer"));
  }
  EXPECT_EQ(stranger.get("/api/me", {{"Authorization", "bearer  " + key}}).status, 200);
  EXPECT_EQ(service().api(key).get("/api/edges").status, 403);
  EXPECT_THAT(service().log(), Not(HasSubstr(key.substr(15))));
}

}  // namespace
}  // namespace edgelink::test
