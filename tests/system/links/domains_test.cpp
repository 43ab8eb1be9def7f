#include "tests/system/links/links_test.hpp"

namespace edgelink::test {
namespace {

using ShortDomains = LinksTest;

TEST_F(ShortDomains, OneThatIsAddedNeedsNoRestart) {
  const Json link{{"url", kTarget}, {"domain", "go.example"}, {"alias", "hello"}};
  EXPECT_TRUE(is_refusal(api().post("/api/links", link), 400, "domain"));
  ASSERT_EQ(
      service().cli({"domains", "add", "https://Go.example/r/", "https://typo.example"}).status, 0);
  wait_until("the service knows it",
             [&] { return api().get("/api/domains").json()["domains"].size() == 3; });
  EXPECT_EQ(api().post("/api/links", link).json()["short_url"], "https://go.example/r/hello");
  EXPECT_TRUE(
      is_refusal(api().post("/api/links", {{"url", "https://go.example/r/hello"}}), 400, "url"));
  EXPECT_EQ(api().post("/api/domains", {{"base_url", "https://go.example"}}).status, 409);
  EXPECT_EQ(api_of("ads").post("/api/domains", {{"base_url", "https://ads.example"}}).status, 403);
  EXPECT_EQ(api().del("/api/domains/go.example").status, 409);
  EXPECT_EQ(api().del("/api/domains/typo.example").status, 204);
  EXPECT_EQ(postgres().value("SELECT string_agg(host, ' ' ORDER BY key) FROM domains"),
            "s.example go.example");
}

TEST_F(ShortDomains, OneThatLeavesTheSettingsKeepsItsLinksAndTakesNoMore) {
  service_options.settings = "domains = ['http://old.example:81']";
  api().create(kTarget, {{"domain", "old.example"}, {"alias", "a"}});
  wait_until("it is published",
             [&] { return postgres().number("SELECT count(*) FROM domains") == 2; });
  service().options().settings = "";
  service().restart();
  EXPECT_EQ(api().get("/api/links/a?domain=old.example").json()["short_url"],
            "http://old.example:81/a");
  EXPECT_TRUE(is_refusal(api().post("/api/links", {{"url", kTarget}, {"domain", "old.example"}}),
                         400, "domain"));
}

TEST_F(ShortDomains, OneWithLinksCannotBecomeTheDefault) {
  ASSERT_EQ(api().post("/api/domains", {{"base_url", "https://go.example"}}).status, 201);
  api().create(kTarget, {{"domain", "go.example"}});
  service().stop();
  service().options().base_url = "https://go.example";
  EXPECT_THAT(service().cli({"serve"}).err, HasSubstr("would then lead elsewhere"));
  EXPECT_EQ(postgres().value("SELECT string_agg(host, ' ' ORDER BY key) FROM domains"),
            "s.example go.example");
}

TEST_F(ShortDomains, AFormerHostAndAnAliasServeTheSameLinks) {
  api().create(kTarget, {{"alias", "printed"}});
  service().options().base_url = "https://new.example";
  service().restart();
  EXPECT_EQ(api().post("/api/domains", {{"base_url", "https://s.example"}}).json()["code"],
            "domain_exists");
  const Outcome added = service().cli(
      {"domains", "add", "https://also.example", "--alias-of", "new.example", "--json"});
  EXPECT_EQ(Json::parse(added.out)[0]["aliases"], Json({"also.example", "s.example"})) << added.err;
  for (const char* host : {"s.example", "also.example"}) {
    EXPECT_EQ(edge().get("/printed", {{"Host", host}}).location(), kTarget);
    EXPECT_EQ(
        api().post("/api/links", {{"url", kTarget}, {"domain", host}, {"alias", "printed"}}).status,
        409);
    EXPECT_EQ(
        api().post("/api/links", {{"url", std::string("https://") + host + "/a"}}).json()["code"],
        "own_domain");
  }
  EXPECT_EQ(api().del("/api/domains/also.example").status, 204);
  EXPECT_EQ(api().get("/api/domains").json()["domains"][0]["aliases"], Json({"s.example"}));
  for (const char* url : {"https//go.example", "https://https//go.example", "https://*.example"}) {
    EXPECT_TRUE(is_refusal(api().post("/api/domains", {{"base_url", url}}), 400, "base_url"))
        << url;
  }
}

TEST_F(ShortDomains, HaveOwnersAndFallbacksThatPassThePolicy) {
  ASSERT_EQ(service().cli({"block", "host", "bad.example"}).status, 0);
  const Json domain = api()
                          .post("/api/domains", {{"base_url", "https://go.example"},
                                                 {"owners", {"ads", "blog"}},
                                                 {"root_url", "HTTPS://Example.com"}})
                          .json();
  EXPECT_EQ(domain["root_url"], kTarget);
  const Json link{{"url", kTarget}, {"domain", "go.example"}};
  const ApiClient ads = api_of("ads");
  const ApiClient other = api_of("other");
  EXPECT_EQ(ads.post("/api/links", link).status, 201);
  EXPECT_EQ(api().post("/api/links", link).status, 201);
  EXPECT_TRUE(is_refusal(other.post("/api/links", link), 403, "domain"));
  EXPECT_EQ(other.get("/api/domains").json()["domains"].size(), 1U);
  EXPECT_EQ(ads.get("/api/domains").json()["domains"][1]["owners"], Json({"ads"}));

  for (const char* url : {"https://bad.example/", "https://go.example/a", "javascript:x"}) {
    EXPECT_TRUE(is_refusal(api().patch("/api/domains/go.example", {{"expired_url", url}}), 400,
                           "expired_url"))
        << url;
  }
  EXPECT_TRUE(is_refusal(api().post("/api/domains", {{"base_url", "https://new.example"},
                                                     {"root_url", "http://new.example:81"}}),
                         400, "root_url"));
  EXPECT_EQ(api().post("/api/domains", {{"base_url", "https://www.go.example"}}).json()["code"],
            "domain_has_links");
  EXPECT_THAT(
      service().cli({"domains", "add", "https://www.go.example", "--alias-of", "s.example"}).err,
      ::testing::HasSubstr("serves the links of go.example"));
  EXPECT_THAT(service()
                  .cli({"import", "-"},
                       "edgelink_export,code,url,domain,domain_root_url\n3,a,https://example.com/"
                       ",new.example,http://"
                       "new.example/\n")
                  .err,
              ::testing::HasSubstr("must not lead to the domain itself"));
  // A site at `www` is another server's, unless that name is an alias.
  EXPECT_EQ(
      api().patch("/api/domains/go.example", {{"root_url", "https://www.go.example/"}}).status,
      200);
  EXPECT_THAT(
      service().cli({"domains", "add", "https://www.go.example", "--alias-of", "go.example"}).err,
      ::testing::HasSubstr("root_url leads to www.go.example, and would loop"));
  const auto changes = [&] {
    return postgres().number("SELECT count(*) FROM link_changes WHERE kind = 'domains'");
  };
  const std::int64_t before = changes();
  ASSERT_EQ(service()
                .cli({"domains", "set", "go.example", "--not-found-url", kTarget + "404", "--clear",
                      "root-url", "--clear", "owners"})
                .status,
            0);
  EXPECT_EQ(changes(), before + 1);
  EXPECT_THAT(postgres().value("SELECT list FROM edge_domains"),
              HasSubstr("go.example go.example f  " + kTarget + "404 \n"));
  EXPECT_TRUE(eventually([&] { return other.post("/api/links", link).status == 201; }));
}

TEST_F(ShortDomains, IgnoreCaseOnlyWhereNoLinkWouldChange) {
  ASSERT_EQ(api()
                .post("/api/domains", {{"base_url", "https://qr.example"}, {"ignore_case", true}})
                .status,
            201);
  EXPECT_EQ(api().create(kTarget, {{"domain", "qr.example"}, {"alias", "Menu"}}), "menu");
  EXPECT_EQ(api()
                .post("/api/links", {{"url", kTarget}, {"domain", "qr.example"}, {"alias", "MENU"}})
                .status,
            409);
  EXPECT_EQ(api().get("/api/links/MENU?domain=qr.example").status, 200);
  EXPECT_THAT(api().create(kTarget, {{"domain", "qr.example"}}),
              ::testing::MatchesRegex("[0-9a-z]{9}"));
  EXPECT_EQ(api().patch("/api/domains/qr.example", {{"ignore_case", false}}).status, 409);

  api().create(kTarget, {{"alias", "Sale"}});
  api().create(kTarget, {{"alias", "sale"}});
  EXPECT_THAT(service().cli({"domains", "set", "s.example", "--ignore-case"}).err,
              HasSubstr("would stop working: Sale\n"));
  EXPECT_EQ(postgres().value("SELECT ignore_case FROM domains WHERE key = ''"), "f");
}

TEST_F(ShortDomains, ACrowdedLengthIsRefusedByName) {
  if (tests_run_on_citus()) GTEST_SKIP() << "it needs a trigger on links, which Citus refuses";
  EXPECT_EQ(api().create(kTarget, {{"length", 4}}).size(), 4U);
  // Filling the space would take 14 million rows, so the table refuses them instead.
  postgres().sql(
      R"(CREATE FUNCTION taken() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END')");
  postgres().sql(
      "CREATE TRIGGER crowded BEFORE INSERT ON links FOR EACH ROW WHEN (length(NEW.code) = 4) "
      "EXECUTE FUNCTION taken()");
  const Json results = create_many(
      service(), {{{"url", kTarget}, {"length", 4}}, {{"url", kTarget}, {"length", 5}}});
  EXPECT_EQ(results[0]["status"], 409);
  EXPECT_EQ(results[0]["problem"]["field"], "length");
  EXPECT_EQ(results[1]["status"], 201);
}

TEST_F(ShortDomains, OtherSchemesMustBeListedAndSomeCannotBe) {
  service_options.settings = "abuse.allowed_schemes = ['mailto', 'MyApp']";
  const auto created = [&](const char* url) {
    return api().post("/api/links", {{"url", url}}).json().value("url", "refused");
  };
  EXPECT_EQ(created("MAILTO:a@example.com?subject=Hi there\r\nX"),
            "mailto:a@example.com?subject=Hi%20there%0D%0AX");
  EXPECT_EQ(created("myapp://open?id=7"), "myapp://open?id=7");
  EXPECT_EQ(created("tel:+15550100"), "refused");
  EXPECT_EQ(created("mailto:"), "refused");
  service().options().environment["EDGELINK_ABUSE_ALLOWED_SCHEMES"] = "tel,JavaScript";
  EXPECT_THAT(service().cli({"create", kTarget}).err, HasSubstr("may not have javascript"));
}

}  // namespace

}  // namespace edgelink::test
