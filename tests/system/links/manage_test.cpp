#include "tests/system/links/links_test.hpp"

namespace edgelink::test {
namespace {

using ManageLinks = LinksTest;

TEST_F(ManageLinks, AnOwnerReachesOnlyItsOwn) {
  const ApiClient ads = api_of("ads");
  const ApiClient blog = api_of("blog");
  const std::string path = "/api/links/" + ads.create(kTarget);
  EXPECT_EQ(blog.get(path).json()["detail"], blog.get("/api/links/nothing").json()["detail"]);
  EXPECT_TRUE(is_refusal(blog.get(path), 404));
  EXPECT_TRUE(is_refusal(blog.get(path + "/history"), 404));
  EXPECT_TRUE(is_refusal(blog.del(path), 404));
  EXPECT_TRUE(is_refusal(blog.get("/api/links?owner=ads"), 403, "owner"));
  EXPECT_TRUE(is_refusal(blog.get("/api/links?owner=*"), 403, "owner"));
  EXPECT_TRUE(blog.get("/api/links").json()["links"].empty());
  EXPECT_EQ(api().get(path).json()["state"], "active");

  EXPECT_EQ(ads.del(path).status, 204);
  EXPECT_EQ(ads.post(path + "/restore").status, 403);
  EXPECT_EQ(ads.get(path).json()["state"], "disabled");
}

TEST_F(ManageLinks, DisableAndRestoreKeepWhoAndWhy) {
  const ApiClient ads = api_of("ads");
  ads.create(kTarget, {{"alias", "promo"}});
  const std::string path = "/api/links/promo";
  EXPECT_EQ(edge().get("/promo").status, 302);
  EXPECT_TRUE(is_refusal(ads.del(path + "?reason=" + std::string(1001, 'r')), 400, "reason"));

  EXPECT_EQ(ads.del(path + "?reason=typo%20in%20URL").status, 204);
  EXPECT_EQ(ads.del(path + "?reason=again").status, 204);
  const Json disabled = ads.get(path).json();
  EXPECT_EQ(disabled["disabled_by"], "ads");
  EXPECT_EQ(disabled["disabled_reason"], "typo in URL");
  EXPECT_EQ(disabled["url"], kTarget);
  EXPECT_TRUE(eventually([&] { return edge().get("/promo").status == 410; }));
  EXPECT_EQ(ads.post("/api/links", {{"url", kTarget}, {"alias", "promo"}}).status, 409);

  const Json restored = api().post(path + "/restore", {{"reason", "no typo"}}).json();
  EXPECT_EQ(restored["state"], "active");
  EXPECT_EQ(restored["disabled_by"], nullptr);
  EXPECT_EQ(api().request({.method = "POST", .path = path + "/restore"}).json(), restored);
  EXPECT_TRUE(eventually([&] { return edge().get("/promo").location() == kTarget; }));

  EXPECT_EQ(
      api().request({.method = "DELETE", .path = path, .body = R"({"reason":"spam"})"}).status,
      204);
  Rows history;
  const Json reply = ads.get(path + "/history").json();
  for (const Json& change : reply["history"]) {
    history.push_back({change["action"], change["by"], change["reason"]});
  }
  EXPECT_EQ(history, (Rows{{"disable", "admin", "spam"},
                           {"restore", "admin", "no typo"},
                           {"disable", "ads", "typo in URL"}}));
  EXPECT_EQ(postgres().number("SELECT count(*) FROM link_changes WHERE code = 'promo'"), 4);

  // The policy guards this write path too.
  postgres().insert_link("loop", "https://s.example/loop");
  postgres().disable_link("loop");
  EXPECT_TRUE(is_refusal(api().post("/api/links/loop/restore"), 400, "url"));
}

TEST_F(ManageLinks, EachDomainHasItsOwnCodes) {
  service_options.settings = "domains = ['https://go.example']";
  edge_options.server = "location /go/ { edgelink; edgelink_domain go.example; }";
  api().create(kTarget + "default", {{"alias", "same"}, {"domain", "s.example"}});
  const Response made = api().post(
      "/api/links", {{"url", kTarget + "go"}, {"alias", "same"}, {"domain", "GO.example"}});
  EXPECT_EQ(made.json()["short_url"], "https://go.example/same");
  EXPECT_EQ(api().get("/api/links/same?domain=go.example").json(), made.json());
  EXPECT_EQ(edge().get("/go/same").location(), kTarget + "go");

  EXPECT_TRUE(is_refusal(api().del("/api/links/same?domian=go.example"), 400, "domian"));
  EXPECT_EQ(api().del("/api/links/same?domain=go.example").status, 204);
  EXPECT_TRUE(eventually([&] { return edge().get("/go/same").status == 410; }));
  EXPECT_EQ(edge().get("/same").location(), kTarget + "default");

  const Json domains = api().get("/api/domains").json()["domains"];
  ASSERT_EQ(domains.size(), 2U);
  EXPECT_EQ(domains[0]["domain"], "");
  EXPECT_EQ(domains[0]["default"], true);
  EXPECT_EQ(domains[1]["domain"], "go.example");
  EXPECT_EQ(domains[1]["base_url"], "https://go.example");

  postgres().insert_link("docs/é", kTarget);
  EXPECT_EQ(api().get("/api/links/docs%2F%C3%A9").json()["short_url"],
            "https://s.example/docs/%C3%A9");
  EXPECT_EQ(api().del("/api/links/docs%2F%C3%A9").status, 204);
}

TEST_F(ManageLinks, FromTheCommandLine) {
  EXPECT_EQ(cli({"create", kTarget, "--alias", "promo", "--title", "a\x1b[2Jb"}).out,
            "https://s.example/promo\n");
  const Json made = Json::parse(cli({"create", "--tag", "a", "--tag", "b", kTarget + "x", "--owner",
                                     "ads", "--expires", "30d", "--status", "301", "--cdn-ttl", "5",
                                     "--forward-query", "--length", "9", "--json"})
                                    .out);
  EXPECT_EQ(postgres().sql("SELECT length(code), tags, status, cdn_ttl, forward_query, "
                           "expires_at > now() + '29 days' FROM links WHERE owner = 'ads'"),
            (Rows{{"9", "{a,b}", "301", "5", "t", "t"}}));
  EXPECT_EQ(cli({"create", kTarget, "--reuse"}).out, "https://s.example/promo\n");
  for (const auto& [arguments, message] : std::vector<std::pair<Arguments, std::string>>{
           {{"create", kTarget, "--alias", "promo"}, "alias is already taken"},
           {{"create", "https://s.example/promo"}, "url "},
           {{"create", kTarget, "--owner", "*"}, "owner"},
           {{"create", kTarget, "--expires", "2w"}, "a duration such as 30d"},
           {{"show", "nothing"}, "no link"}}) {
    const Outcome refused = cli(arguments);
    EXPECT_NE(refused.status, 0);
    EXPECT_THAT(refused.err, HasSubstr(message));
    EXPECT_EQ(refused.out, "");
  }

  const Json first = Json::parse(cli({"list", "--limit", "1", "--json"}).out);
  Json listed = made;
  listed.update({{"clicks", 0}, {"bots", 0}});
  EXPECT_EQ(first["links"], Json::array({listed}));
  const std::string rest = cli({"list", "--cursor", first["next_cursor"]}).out;
  EXPECT_EQ(lines_of(rest).size(), 2U);
  EXPECT_THAT(rest, HasSubstr("https://s.example/promo"));

  postgres().disable_link("promo");
  EXPECT_EQ(Json::parse(cli({"show", "promo", "--json"}).out)["state"], "disabled");
  const Json restored = Json::parse(cli({"restore", "promo", "--reason", "appeal", "--json"}).out);
  EXPECT_EQ(restored["state"], "active");
  const std::string shown = cli({"show", "promo"}).out;
  EXPECT_THAT(shown, ::testing::ContainsRegex("restored by cli:.*: appeal"));
  EXPECT_FALSE(contains(shown, "\x1b"));
}

}  // namespace
}  // namespace edgelink::test
