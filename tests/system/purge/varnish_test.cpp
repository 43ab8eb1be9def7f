#include "tests/harness/varnish.hpp"

#include <optional>

#include "common/purge_tag.hpp"
#include "tests/harness/relay.hpp"
#include "tests/system/purge/purge_fixture.hpp"

namespace edgelink::test {
namespace {

// Every lifetime is far longer than a test, so that only a purge can change an answer.
class BehindVarnish : public PurgeTest {
 protected:
  void SetUp() override {
    edge_options.location =
        "edgelink_cdn varnish; edgelink_s_maxage 1h; edgelink_negative_s_maxage 1h;"
        "edgelink_gone_s_maxage 1h; edgelink_stale_while_revalidate 1h; edgelink_preview on;";
    // Not in the log, so that it is never purged.
    postgres().sql("INSERT INTO links (code, url) VALUES ('ready', $1)", {kPurgedTarget});
    second_edge.emplace(connected(edge_options));
    varnish.emplace(std::vector{edge().port(), second_edge->port()});
    service_options.settings = varnish->cdn_settings();
    wait_until_cached(edge(), "ready");
    wait_until_cached(*second_edge, "ready");
  }

  void expect_cached(const std::string& path, int status) {
    EXPECT_TRUE(eventually([&] { return varnish->get(path).status == status; })) << path;
    Response response;
    EXPECT_TRUE(eventually([&] {
      response = varnish->get(path, {{"Cookie", "visitor=1"}});
      return Varnish::is_hit(response);
    })) << path;
    EXPECT_EQ(response.status, status) << path;
    EXPECT_FALSE(response.has_header("xkey"));
  }

  std::optional<Edge> second_edge;
  std::optional<Varnish> varnish;
};

TEST_F(BehindVarnish, EveryVariantFollowsTheLinkFromAliasToDisableToRestore) {
  const std::vector<std::string> variants{"/promo", "/promo?utm_source=a", "/promo/", "/promo).",
                                          "/%70romo"};
  const auto expect_every_variant = [&](int status) {
    for (const std::string& path : variants) {
      expect_cached(path, status);
    }
    expect_cached("/promo+", status == 302 ? 200 : status);
  };
  expect_every_variant(404);
  api().create(kPurgedTarget, {{"alias", "promo"}});
  expect_every_variant(302);
  EXPECT_EQ(varnish->get("/promo").location(), kPurgedTarget);

  EXPECT_FALSE(Varnish::is_hit(varnish->get("/ready")));
  ASSERT_EQ(api().del("/api/links/promo").status, 204);
  expect_every_variant(410);
  EXPECT_TRUE(Varnish::is_hit(varnish->get("/ready")));
  ASSERT_EQ(api().post("/api/links/promo/restore").status, 200);
  expect_every_variant(302);
  EXPECT_EQ(service().metric("edgelink_purge_failures_total"), 0);
}

TEST_F(BehindVarnish, EachEditHasArrivedOnceItsProofIsComplete) {
  service_options.settings = "purge.repeat_delay = '100ms'\n" + service_options.settings;
  service();
  ASSERT_EQ(cli({"domains", "add", "https://go.example", "--ignore-case"}).status, 0);
  ASSERT_EQ(cli({"create", kPurgedTarget, "--alias", "Promo", "--domain", "go.example"}).status, 0);
  wait_until("both edges", [&] { return takedown("ready")["edges"].size() == 2; });
  const auto visit = [&](const std::string& agent = "Windows") {
    return varnish->get("/PROMO",
                        {{"Host", "go.example"}, {"User-Agent", "Mozilla/5.0 (" + agent + ")"}});
  };
  const auto cache = [&](int status) {
    wait_until("a hit", [&] {
      const Response response = visit();
      return response.status == status && Varnish::is_hit(response);
    });
  };
  const auto change = [&](Arguments command) {
    command.insert(command.end(), {"https://go.example/promo", "--wait", "--json"});
    const Outcome outcome = cli(command);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return Json::parse(outcome.out)["database"]["state"];
  };

  cache(302);
  EXPECT_EQ(change({"edit", "--url", "https://example.com/moved"}), "active");
  EXPECT_EQ(visit().location(), "https://example.com/moved");
  cache(302);
  EXPECT_EQ(change({"edit", "--starts", "30d"}), "scheduled");
  EXPECT_EQ(visit().status, 404);
  cache(404);
  ASSERT_EQ(api()
                .request({.method = "PATCH",
                          .path = "/api/links/promo?domain=go.example",
                          .body = R"({"starts_at": null,
      "rules": [{"when": {"os": ["ios"]}, "url": "https://example.com/app"}]})"})
                .status,
            200);
  wait_until("the proof", [&] {
    return api().get("/api/links/PROMO/takedown?domain=go.example").json()["complete"] == true;
  });
  EXPECT_EQ(visit("iPhone").location(), "https://example.com/app");
  EXPECT_EQ(visit().location(), "https://example.com/moved");
  EXPECT_EQ(change({"erase"}), "erased");
  EXPECT_EQ(visit("iPhone").status, 410);
}

TEST_F(BehindVarnish, TheShippedVclCachesOnlyWhatItMayAndGuardsItsPurges) {
  for (const int status : {301, 307, 308}) {
    const std::string code = "status" + std::to_string(status);
    postgres().insert_link({.code = code, .url = kPurgedTarget, .status = status});
    expect_cached("/" + code, status);
  }
  postgres().insert_link({.code = "counted", .url = kPurgedTarget, .status = 308, .cdn_ttl = 0});
  EXPECT_EQ(varnish->get("/counted").status, 308);
  EXPECT_FALSE(Varnish::is_hit(varnish->get("/counted")));

  expect_cached("/ready", 302);
  Request purge{.method = "PURGE", .headers = {{"Xkey-Purge", purge_tag_text({"", "ready"})}}};
  purge.from_address = "127.0.0.2";
  EXPECT_EQ(fetch(varnish->url(), purge).status, 403);
  purge.from_address = "";
  purge.headers.emplace_back("X-Forwarded-For", "203.0.113.7");
  EXPECT_EQ(fetch(varnish->url(), purge).status, 403);
  EXPECT_TRUE(Varnish::is_hit(varnish->get("/ready")));

  second_edge->stop();
  EXPECT_EQ(varnish->get("/ready/").status, 302);
  EXPECT_EQ(varnish->get("/ready.").status, 302);

  postgres().insert_link("unseen", kPurgedTarget);
  postgres().stop();
  edge().options().location += "edgelink_timeout 100ms;";
  ASSERT_TRUE(edge().reload());
  const Response outage = varnish->get("/unseen");
  EXPECT_EQ(outage.status, 503);
  EXPECT_EQ(outage.header("Cache-Control"), "no-store");
  postgres().start();
  expect_cached("/unseen", 302);
}

TEST_F(BehindVarnish, EachAnswerIsKeyedByJustWhatItDependsOn) {
  postgres().sql(R"(INSERT INTO links (code, url, forward_query, rules) VALUES
      ('query', 'https://example.com/', true, NULL),
      ('ruled', 'https://example.com/', false, '[{"when": {"os": ["ios"]}, "url": "https://example.com/1"},
          {"when": {"language": ["de"], "country": ["AT"]}, "url": "https://example.com/2"}]'),
      ('app', 'https://example.com/', false, '[{"when": {"os": ["ios"]}, "url": "https://example.com/1"}]'),
      ('split', 'https://example.com/', false, '[{"when": {"percent": 100}, "url": "https://example.com/1"}]'))");
  const auto visit = [&](const std::string& path, const Headers& headers = {}) {
    const Response answer = varnish->get(path, headers);
    EXPECT_FALSE(answer.has_header("Edgelink-Variant") ||
                 answer.has_header("Edgelink-Cache-Control"));
    return (Varnish::is_hit(answer) ? "hit " : "miss ") + answer.location();
  };
  const std::string plain = "https://example.com/";
  const Headers::value_type iphone{"User-Agent", "Mozilla/5.0 (iPhone)"};
  const Headers::value_type german{"Accept-Language", "de"};
  const Headers::value_type austria{"CF-IPCountry", "AT"};
  // This header has Varnish drop the other on its way to the edge.
  EXPECT_EQ(visit("/ruled", {german, austria, {"Connection", "CF-IPCountry"}}), "miss " + plain);
  for (const std::string kind : {"miss ", "hit "}) {
    EXPECT_EQ(visit("/ready?fbclid=" + kind.substr(0, 3)), kind + kPurgedTarget);
    EXPECT_EQ(visit("/query?a=1", {{"User-Agent", kind}}), kind + plain + "?a=1");
    EXPECT_EQ(visit("/query?a=2", {{"Edgelink-Variant", "v?a=1"}}), kind + plain + "?a=2");
    EXPECT_EQ(visit("/query"), kind + plain);
    EXPECT_EQ(visit("/ruled?" + kind.substr(0, 3), {iphone}), kind + "https://example.com/1");
    EXPECT_EQ(visit("/ruled", {german, austria}), kind + "https://example.com/2");
    EXPECT_EQ(visit("/ruled", {austria}), kind + plain);
    EXPECT_EQ(visit("/app", {iphone, {"Accept-Language", kind}}), kind + "https://example.com/1");
    EXPECT_EQ(visit("/split"), "miss https://example.com/1");
  }
  EXPECT_EQ(varnish->get("/app", {iphone}).header("Cache-Control"), "private, max-age=0");

  ASSERT_EQ(api().del("/api/links/ruled").status, 204);
  expect_cached("/ruled", 410);
  ASSERT_EQ(cli({"restore", "ruled"}).status, 0);
  EXPECT_TRUE(eventually([&] { return varnish->get("/ruled").status == 302; }));
  EXPECT_EQ(visit("/ruled", {iphone}), "miss https://example.com/1");
}

TEST_F(BehindVarnish, FallbacksAndPathsFollowEveryChangeThatBearsOnThem) {
  const auto expect_to_lead = [&](const std::string& path, const std::string& location) {
    EXPECT_TRUE(eventually([&] {
      const Response answer = varnish->get(path);
      return answer.location() == location && Varnish::is_hit(answer);
    })) << path
        << " to " << location;
  };
  const std::string site = "https://example.com/";
  service_options.settings = "abuse.wide_aliases = true\n" + service_options.settings;
  service();
  expect_cached("/docs/a/b", 404);
  ASSERT_EQ(cli({"domains", "set", "s.example", "--not-found-url", site + "404"}).status, 0);
  expect_to_lead("/docs/a/b", site + "404");
  api().create(site + "d", {{"alias", "docs"}, {"forward_path", true}});
  expect_to_lead("/docs/a/b", site + "d/a/b");
  expect_to_lead("/docs/c", site + "d/c");
  api().create(site + "exact", {{"alias", "docs/a/b"}});
  expect_to_lead("/docs/a/b", site + "exact");
  ASSERT_EQ(api().del("/api/links/docs").status, 204);
  expect_cached("/docs/c", 410);
}

// The made-up variants, and the paths too, are several times the size of Varnish's storage.
TEST_F(BehindVarnish, AFloodOfVariantsOrPathsPushesNothingOut) {
  postgres().sql(R"(INSERT INTO links (code, url, forward_query, forward_path, rules)
      VALUES ('both', 'https://example.com/', true, false, '[{"when": {"os": ["ios"]}, "url": "https://example.com/1"}]'),
             ('docs', 'https://example.com/', false, true, NULL))");
  const std::vector<std::string> kept{"/ready", "/both?first", "/both?second", "/docs/a"};
  for (const std::string& path : kept) {
    expect_cached(path, 302);
  }
  std::vector<Request> flood;
  for (int i = 0; i < 2000; ++i) {
    const std::string made_up = std::string(1800, 'x') + std::to_string(i);
    flood.push_back(i % 2 == 0 ? Request{.path = "/both?" + made_up}
                               : Request{.path = "/both", .headers = {{"User-Agent", made_up}}});
    if (i % 2 == 0) flood.push_back({.path = "/docs/" + made_up});
  }
  const std::vector<Response> answers = fetch_all(varnish->url(), flood, 8);
  for (std::size_t i = 0; i < flood.size(); ++i) {
    const std::string rest = flood[i].path.substr(flood[i].path.starts_with("/docs/") ? 6 : 5);
    ASSERT_EQ(answers[i].location(), "https://example.com/" + rest);
    ASSERT_FALSE(answers[i].has_header("Edgelink-Longer-Path"));
  }
  for (const std::string& path : kept) {
    EXPECT_TRUE(Varnish::is_hit(varnish->get(path))) << path;
  }
}

TEST_F(BehindVarnish, TheSecondPurgeCatchesWhatALaggingEdgePutBack) {
  second_edge->stop();
  Relay relay(postgres().port());
  edge().options().postgres = conninfo_for(relay.port());
  ASSERT_TRUE(edge().reload());
  service_options.settings = "[purge]\nrepeat_delay = '1h'\n" + varnish->cdn_settings();
  expect_cached("/ready", 302);

  relay.hold_everything();
  ASSERT_EQ(api().del("/api/links/ready").status, 204);
  ASSERT_TRUE(eventually([&] { return takedown("ready")["cdns"][0]["state"] == "purged"; }));
  const Response refetched = varnish->get("/ready");
  EXPECT_EQ(refetched.status, 302);
  EXPECT_FALSE(Varnish::is_hit(refetched));
  relay.resume();
  wait_until("the edge", [&] { return edge().get("/ready").status == 410; });

  postgres().sql("UPDATE purge_queue SET due_at = now()");
  wait_until_purged(1);
  EXPECT_EQ(varnish->get("/ready").status, 410);
}

}  // namespace
}  // namespace edgelink::test
