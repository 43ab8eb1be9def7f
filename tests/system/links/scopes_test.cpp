#include "tests/system/links/links_test.hpp"

namespace edgelink::test {
namespace {

class KeyRights : public LinksTest {
 protected:
  Json add(Json rights) {
    rights.emplace("owner", "ads");
    return api().post("/api/keys", rights).json();
  }

  ApiClient with(const Json& rights) { return service().api(add(rights).at("key")); }
};

TEST_F(KeyRights, AKeyKeptToADomainSeesNoOtherAndCannotWidenItself) {
  service_options.settings = "domains = ['https://go.example']";
  api().create(kTarget, {{"alias", "a"}});
  const ApiClient key = with({{"admin", true}, {"domains", {"Go.example"}}});
  key.create(kTarget, {{"domain", "go.example"}});
  EXPECT_TRUE(is_refusal(key.post("/api/links", {{"url", kTarget}}), 403, "domain"));
  EXPECT_EQ(key.get("/api/links/a").status, 404);
  EXPECT_EQ(key.get("/api/links?owner=*").json()["links"].size(), 1U);
  EXPECT_EQ(key.post("/api/transfers", {{"from", "admin"}, {"to", "ads"}}).json()["links"], 0);
  EXPECT_EQ(key.post("/api/keys", {{"owner", "ads"}}).status, 403);
}

TEST_F(KeyRights, ExpireAndShowTheirLastUse) {
  const Json made = add({{"expires_at", seconds_from_now(3600)}});
  const ApiClient key = service().api(made.at("key"));
  const auto listed = [&] { return api().get("/api/keys?owner=ads").json()["keys"].at(0); };
  EXPECT_EQ(listed()["last_used_at"], nullptr);
  EXPECT_EQ(key.get("/api/me").status, 200);
  EXPECT_NE(listed()["last_used_at"], nullptr);
  EXPECT_FALSE(listed().contains("key"));
  postgres().sql("UPDATE api_keys SET expires_at = now() WHERE owner = 'ads'");
  EXPECT_TRUE(eventually([&] { return key.get("/api/me").status == 401; }));
  api().patch("/api/keys/" + made.value("id", ""), {{"expires_at", nullptr}});
  EXPECT_EQ(key.get("/api/me").status, 200);
}

TEST_F(KeyRights, AnAdminKeyThatExpiresCannotOutlastItself) {
  const Json made = add({{"admin", true}, {"expires_at", seconds_from_now(3600)}});
  const ApiClient key = service().api(made.at("key"));
  EXPECT_EQ(key.patch("/api/keys/" + made.value("id", ""), {{"expires_at", nullptr}}).status, 403);
  EXPECT_EQ(key.post("/api/keys", {{"owner", "x"}}).status, 403);
  EXPECT_EQ(key.post("/api/keys", {{"owner", "x"}, {"expires_at", seconds_from_now(1800)}}).status,
            201);
}

TEST_F(KeyRights, ALeakedKeysLinksCanBeListedAndDisabled) {
  const Json leaked = add({});
  const std::string id = leaked.at("id");
  const std::string spam = service().api(leaked.at("key")).create(kTarget);
  const std::string good = api_of("ads").create(kTarget);
  const Json found = api().get("/api/links?key=" + id).json()["links"];
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0]["code"], spam);
  EXPECT_THAT(service().cli({"list", "--key", leaked.at("key")}).out, HasSubstr(spam));
  EXPECT_EQ(api().get("/api/links?key=typo").status, 404);
  EXPECT_EQ(api().get("/api/links?key=" + leaked.value("key", "")).status, 404);
  EXPECT_EQ(api().del("/api/keys/" + id).status, 204);
  ASSERT_EQ(service().cli({"block", "owner", "ads"}).status, 0);
  EXPECT_EQ(api().post("/api/keys/" + id + "/disable-links").json(),
            Json({{"links", 1}, {"complete", true}}));
  ASSERT_EQ(service().cli({"block", "lift", "owner", "ads", "--restore"}).status, 0);
  EXPECT_EQ(api().get("/api/links/" + spam).json()["state"], "disabled");
  EXPECT_EQ(api().get("/api/links/" + good).json()["state"], "active");
}

TEST_F(KeyRights, AnExistingKeyIsAdoptedIfItIsLongEnough) {
  const std::string key = "2c2b7a52-1f0e-4c0b-9d55-3f6f4f0a7e11";
  const Arguments adopt{"keys", "add", "ads", "--key-file", "-"};
  EXPECT_THAT(service().cli(adopt, key.substr(0, 31)).err, HasSubstr("32 to 256"));
  ASSERT_EQ(service().cli(adopt, key + "\n").status, 0);
  EXPECT_EQ(service().api(key).get("/api/me").json()["owner"], "ads");
  EXPECT_THAT(service().cli(adopt, key).err, HasSubstr("added before"));
}

TEST_F(KeyRights, ARareTagOrKeyIsOnTheFirstPageOfMany) {
  const Json made = add({});
  const std::string code = service().api(made.at("key")).create(kTarget, {{"tags", {"rare"}}});
  postgres().sql(R"(
      INSERT INTO links (code, url, owner, tags, created_at)
      SELECT 'c' || n, 'https://example.com/', 'ads', '{common}', now() + n * interval '1 ms'
      FROM generate_series(1, 10500) AS n)");
  const auto first = [&](const std::string& query) {
    return api().get("/api/links?limit=1&" + query).json()["links"].at(0)["code"];
  };
  EXPECT_EQ(first("owner=ads&tag=rare"), code);
  EXPECT_EQ(first("owner=*&tag=rare&state=active"), code);
  EXPECT_EQ(first("owner=ads&tag=rare&host=example.com"), code);
  EXPECT_EQ(first("owner=*&tag=rare&host=example.com&order=newest"), code);
  EXPECT_EQ(first("key=" + made.value("id", "")), code);
  EXPECT_EQ(first("owner=*&tag=common"), "c10500");
  EXPECT_EQ(first("owner=ads&tag=common&created_before=2999-01-01T00:00:00Z"), "c10500");

  postgres().sql("UPDATE links SET owner = 'zoo', disabled_at = now() WHERE code = 'c1'");
  EXPECT_EQ(first("owner=*"), "c1");
  EXPECT_EQ(first("owner=*&order=newest"), "c10500");
  EXPECT_EQ(first("owner=*&order=newest&state=disabled&host=example.com"), "c1");
  const std::string cursor =
      api().get("/api/links?limit=1&owner=*&order=newest").json()["next_cursor"];
  EXPECT_EQ(first("owner=*&order=newest&cursor=" + cursor), "c10499");
}

}  // namespace

}  // namespace edgelink::test
