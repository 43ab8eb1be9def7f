#include <map>

#include "tests/system/links/links_test.hpp"

namespace edgelink::test {
namespace {

constexpr std::string_view kAlphanumerics =
    "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

// Follows links made through the API, on edges that get them from each tier.
class CreatedLinks : public StackTest {
 protected:
  // By path, from a new edge without Redis and a new edge with it, and again from their zones.
  void expect_in_every_tier(const std::map<std::string, std::string>& locations) {
    for (const Row& row : postgres().sql("SELECT code FROM links")) {
      wait_until("the record to reach Redis", [&] {
        return redis().command({"EXISTS", "edgelink:link:/" + row[0]}).integer == 1;
      });
    }
    for (const std::string tier : {"primary", "redis"}) {
      const Edge fresh(
          {.postgres = postgres().conninfo(), .redis = tier == "redis" ? redis().url() : ""});
      wait_until_following_the_log(fresh);
      for (const auto& [path, location] : locations) {
        for (const std::string& source : {tier, std::string("shm")}) {
          const Response response = fresh.get(path);
          EXPECT_EQ(response.status, 302) << path;
          EXPECT_EQ(response.location(), location) << path;
          EXPECT_EQ(response.source(), source) << path;
        }
      }
    }
  }

  void wait_until_following_the_log(const Edge& fresh) {
    const std::string path = "/" + api().create(kTarget + "probe");
    wait_until("the edge to keep a link", [&] { return fresh.get(path).source() == "shm"; });
  }
};

TEST_F(CreatedLinks, KeepTheirTargetsByteForByte) {
  std::map<std::string, std::string> locations;
  const auto create = [&](const std::string& typed, const std::string& stored) {
    const Response made = api().post("/api/links", {{"url", typed}});
    EXPECT_EQ(made.json()["url"], stored);
    EXPECT_EQ(api().get("/api/links/" + code_of(made)).json()["url"], stored);
    locations["/" + code_of(made)] = stored;
  };
  for (const std::string& url :
       {kTarget + "go?sig=ab%2Fcd%3D&pct=50%25",
        kTarget + "c%2B%2B.pdf?to=a%2Bb%40example.com&q=x+y",
        kTarget + "p?draft&k=1&k=2&e=&a.b=3#part-2", kTarget + "?back\\slash={a,b}$uri",
        kTarget + scrambled_text(3000, 1, kAlphanumerics)}) {
    create(url, url);
  }
  create("https://bücher.example/café?q=🙂",
         "https://xn--bcher-kva.example/caf%C3%A9?q=%F0%9F%99%82");
  expect_in_every_tier(locations);
}

TEST_F(CreatedLinks, MayHaveTargetsUpToTheLimit) {
  const std::string longest = kTarget + "?d=" + scrambled_text(7977, 3, kAlphanumerics);
  ASSERT_EQ(longest.size(), 8000U);
  for (const std::string& url :
       {longest + "a", kTarget + replaced(std::string(1400, 'e'), "e", "é")}) {
    const Response refused = api().post("/api/links", {{"url", url}});
    EXPECT_TRUE(is_refusal(refused, 400, "url"));
    EXPECT_THAT(refused.body, ::testing::ContainsRegex("8,?000"));
  }
  EXPECT_EQ(postgres().number("SELECT count(*) FROM links"), 0);

  const std::string code = api().create(longest);
  expect_in_every_tier({{"/" + code, longest}});
  EXPECT_EQ(code_of(api().post("/api/links", {{"url", longest}, {"reuse", true}})), code);

  // With the settings that docs/reference/api.md gives.
  const Edge proxy(connected(EdgeOptions{
      .server = "location /proxied/ { proxy_buffer_size 20k; proxy_buffers 4 20k; proxy_pass " +
                edge().url() + "/; }"}));
  EXPECT_EQ(proxy.get("/proxied/" + code).location(), longest);
}

TEST_F(CreatedLinks, SurviveBeingPasted) {
  std::map<std::string, std::string> locations;
  for (const char* suffix : {"?fbclid=XYZ123", "?utm_source=a", "/", ".", ",", ")."}) {
    const std::string alias = "promo" + std::to_string(locations.size());
    api().create(kTarget + alias, {{"alias", alias}});
    locations["/" + alias + suffix] = kTarget + alias;
  }
  for (const char* alias : {"aB1", "Ab1", "Menu"}) {
    locations["/" + api().create(kTarget + alias, {{"alias", alias}})] = kTarget + alias;
  }
  expect_in_every_tier(locations);

  wait_until_following_the_log(edge());
  edge().get("/promo0");
  EXPECT_EQ(edge().get("/promo0?fbclid=XYZ123").source(), "shm");
  EXPECT_EQ(edge().get("/menu").status, 404);
  EXPECT_EQ(edge().get("/MENU").status, 404);
  api().create(kTarget + "MENU", {{"alias", "MENU"}});
  EXPECT_TRUE(eventually([&] { return edge().get("/MENU").location() == kTarget + "MENU"; }));
  EXPECT_EQ(edge().get("/Menu").location(), kTarget + "Menu");
}

TEST_F(CreatedLinks, ResolveUnderEveryAcceptedAlias) {
  Json items = Json::array();
  for (unsigned seed = 0; seed < 400; ++seed) {
    const std::string alias = scrambled_text(1 + seed % 5, seed, "aabbZZ0099__--.~/+%?#,) ");
    items.push_back({{"url", kTarget + std::to_string(seed)}, {"alias", alias}});
  }
  items.push_back({{"url", kTarget}, {"alias", std::string(128, 'a')}});
  const Json results = create_many(service(), items);
  int accepted = 0;
  for (const Json& result : results) {
    if (result["status"] != 201) continue;
    ++accepted;
    const std::string path = replaced(result["link"]["short_url"], "https://s.example", "");
    EXPECT_EQ(Json(edge().get(path).location()), result["link"]["url"]) << path;
  }
  EXPECT_GT(accepted, 20);
}

TEST_F(CreatedLinks, CarryTheirOwnStatusLifetimeAndForwarding) {
  const std::string path =
      "/" + api().create(kTarget + "p?a=%2F#top",
                         {{"status", 307}, {"cdn_ttl", 0}, {"forward_query", true}});
  const Response response = edge().get(path + "?b=1");
  EXPECT_EQ(response.status, 307);
  EXPECT_EQ(response.location(), kTarget + "p?a=%2F&b=1#top");
  EXPECT_EQ(response.header("Cache-Control"), "private, max-age=0");
}

// Whenever a request is answered, its answer must fit the times just before and after it.
TEST_F(CreatedLinks, ExpireExactlyInEveryTier) {
  edge_options.location = "edgelink_cache_ttl 1h; edgelink_max_age 1h; edgelink_s_maxage 1h;";
  const Edge without_redis({.postgres = postgres().conninfo(), .location = edge_options.location});
  wait_until_following_the_log(without_redis);
  wait_until_following_the_log(edge());
  const auto now = [] {
    return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch())
        .count();
  };
  const std::string path = "/" + api().create(kTarget, {{"expires_at", seconds_from_now(3600)}});
  const std::string brief = "/brief";
  wait_until("a create to beat its own expiry", [&] {
    const Json body = {{"url", kTarget}, {"alias", "brief"}, {"expires_at", seconds_from_now(3)}};
    return api().post("/api/links", body).status == 201;
  });
  const double expiry =
      std::stod(postgres().value("SELECT extract(epoch FROM min(expires_at)) FROM links"));

  const auto is_gone = [&](const Edge& asked) {
    const double before = now();
    const Response response = asked.get(brief);
    if (response.status == 410) {
      EXPECT_GE(now(), expiry);
      return true;
    }
    EXPECT_EQ(response.status, 302);
    EXPECT_LT(before, expiry);
    EXPECT_THAT(response.header("Cache-Control"),
                ::testing::MatchesRegex("[a-z]+, max-age=[0-3](, s-maxage=[0-3])?"));
    return false;
  };
  wait_until("the link to expire", [&] {
    const bool gone_with_redis = is_gone(edge());
    return is_gone(without_redis) && gone_with_redis;
  });
  EXPECT_EQ(Edge(connected(edge_options)).get(brief).status, 410);
  EXPECT_EQ(Edge({.postgres = postgres().conninfo()}).get(brief).status, 410);
  EXPECT_EQ(edge().get(path).status, 302);
  EXPECT_EQ(api().get("/api/links" + brief).json()["state"], "expired");
}

}  // namespace
}  // namespace edgelink::test
