#include <filesystem>
#include <map>

#include "common/redis_keys.hpp"
#include "tests/harness/mock_server.hpp"
#include "tests/harness/redis_groups.hpp"
#include "tests/harness/shipped_edge.hpp"

namespace edgelink::test {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr const char* kTarget = "https://example.com/sale";

// All but the one that needs servers of its own, and the one that needs a newer NGINX.
std::vector<std::string> configuration_names() {
  std::vector<std::string> names;
  for (const auto& file : std::filesystem::directory_iterator(source_path("lua-free-conf"))) {
    if (file.path().extension() == ".conf") names.push_back(file.path().stem());
  }
  std::erase(names, "replicas-and-cluster");
  std::erase(names, "tls-http3");
  return names;
}

std::string test_name(const std::string& configuration) {
  return replaced(configuration, "-", "_");
}

class EveryConfiguration : public ShippedConfiguration,
                           public ::testing::WithParamInterface<std::string> {};

TEST_P(EveryConfiguration, RedirectsLogsAndKeepsItsMetricsPrivate) {
  postgres().insert_link("promo", kTarget);
  const MockServer old_system([](const Request&) { return Response{.status = 404}; });
  changes = {{"127.0.0.1:8090", "127.0.0.1:" + std::to_string(old_system.port())}};
  load(GetParam());
  EXPECT_EQ(visit("/promo").location(), kTarget);
  EXPECT_EQ(visit("/").status, 404);
  EXPECT_EQ(visit("/robots.txt").body, "User-agent: *\nAllow: /\n");
  EXPECT_EQ(visit("/readyz").status, 200);
  EXPECT_EQ(visit("/metrics").status, 404);
  EXPECT_THAT(fetch(loopback_url(metrics_port), {.path = "/metrics"}).body, HasSubstr("edgelink_"));
  EXPECT_FALSE(accepts_connections(metrics_port, "127.0.0.2"));
  ASSERT_TRUE(eventually([&] { return contains(access_log(), "/promo"); }));
  EXPECT_THAT(access_log(),
              ContainsRegex(
                  R"("GET /promo HTTP/1.1" 302 0 "-" "-" (primary|shm) "promo" [0-9.]+ [0-9.]+)"));
}

INSTANTIATE_TEST_SUITE_P(Shipped, EveryConfiguration, ::testing::ValuesIn(configuration_names()),
                         [](const auto& each) { return test_name(each.param); });

// The header that names the visitor, and the one that carries purge tags.
const std::map<std::string, std::pair<std::string, std::string>> kCdnHeaders{
    {"bunny", {"X-Real-IP", "CDN-Tag"}},
    {"cloudflare", {"CF-Connecting-IP", "Cache-Tag"}},
    {"cloudfront", {"X-Forwarded-For", "X-Amz-Meta-Cache-Tag"}},
    {"fastly", {"Fastly-Client-IP", "Surrogate-Key"}},
    {"varnish", {"X-Forwarded-For", "xkey"}}};

class EveryCdn : public EveryConfiguration {};

TEST_P(EveryCdn, BelievesOnlyTheCdnAboutTheVisitor) {
  const auto& [address_header, tag_header] = kCdnHeaders.at(GetParam());
  postgres().insert_link("promo", kTarget);
  changes = {{"192.0.2.0/24", "127.0.0.1"}};
  files.write("bunny-addresses.conf", "set_real_ip_from 127.0.0.1;");
  load("behind-" + GetParam());
  Request request{.path = "/promo", .headers = {{address_header, "203.0.113.7"}}};
  EXPECT_TRUE(fetch(origin, request).has_header(tag_header));
  request.from_address = "127.0.0.2";
  fetch(origin, request);
  ASSERT_TRUE(eventually([&] { return lines_of(access_log()).size() == 2; }));
  EXPECT_THAT(lines_of(access_log()),
              ::testing::ElementsAre(StartsWith("203.0.113.7 "), StartsWith("127.0.0.2 ")));
}

INSTANTIATE_TEST_SUITE_P(Shipped, EveryCdn,
                         ::testing::Values("bunny", "cloudflare", "cloudfront", "fastly",
                                           "varnish"),
                         [](const auto& each) { return each.param; });

TEST(BunnyAddresses, AreReplacedOnlyByAWholeList) {
  MockServer bunny([](const Request& request) {
    return Response{
        .status = 200,
        .body = request.path == "/list" ? R"(["192.0.2.1", "192.0.2.2"])" : R"(["2001:db8::1"])"};
  });
  const TempDir folder;
  const std::string file = folder.path("bunny.conf");
  const Arguments refresh{source_path("config/cdn/bunny-addresses.sh"), file, bunny.url("/list")};
  const std::string expected =
      "set_real_ip_from 192.0.2.1;\nset_real_ip_from 192.0.2.2;\nset_real_ip_from 2001:db8::1;\n";
  run_ok(refresh);
  EXPECT_EQ(read_file(file), expected);
  for (const Response& bad : {Response{.status = 500}, Response{.status = 200, .body = "[]"},
                              Response{.status = 200, .body = "<html>Maintenance</html>"}}) {
    bunny.set_handler([&](const Request&) { return bad; });
    EXPECT_NE(run(refresh).status, 0) << bad;
    EXPECT_EQ(read_file(file), expected);
  }
}

TEST_F(ShippedConfiguration, TlsSpeaksHttp2AndPlainHttp) {
  postgres().insert_link("promo", kTarget);
  load("tls-http2");
  const Response secure = fetch(origin, {.path = "/promo", .http2 = true});
  EXPECT_TRUE(secure.http2);
  EXPECT_EQ(secure.location(), kTarget);
  EXPECT_TRUE(secure.has_header("Strict-Transport-Security"));
  EXPECT_EQ(fetch(loopback_url(http_port), {.path = "/promo"}).location(), kTarget);
}

TEST_F(ShippedConfiguration, DomainsHaveTheirOwnCodes) {
  service_options.settings = R"(domains = ["https://go.example", "https://www.example.com/r"])";
  api().create("https://example.org/1", {{"alias", "promo"}});
  load("several-domains");
  api().create("https://example.org/2", {{"alias", "promo"}, {"domain", "go.example"}});
  api().create("https://example.org/3", {{"alias", "promo"}, {"domain", "www.example.com"}});
  EXPECT_EQ(visit("/promo", {{"Host", "s.example"}}).location(), "https://example.org/1");
  EXPECT_EQ(visit("/promo", {{"Host", "go.example"}}).location(), "https://example.org/2");
  EXPECT_EQ(visit("/r/promo", {{"Host", "www.example.com"}}).location(), "https://example.org/3");
}

TEST_F(ShippedConfiguration, TheDefaultServerServesADomainAddedWhileItRuns) {
  api().create("https://example.org/default", {{"alias", "hello"}});
  load("single-node");
  ASSERT_EQ(visit("/hello", {{"Host", "go.example"}}).location(), "");
  ASSERT_EQ(cli({"domains", "add", "https://go.example", "--ignore-case"}).status, 0);
  const Json fields =
      Json::parse(R"({"url": "https://example.org/go", "alias": "Hello", "domain": "go.example",
      "rules": [{"when": {"language": ["DE"], "country": ["at"]}, "url": "https://example.org/at"}]})");
  ASSERT_TRUE(eventually([&] { return api().post("/api/links", fields).status == 201; }));
  EXPECT_TRUE(eventually([&] {
    return visit("/HELLO", {{"Host", "go.example"}}).location() == "https://example.org/go";
  }));
  const Headers austrian{
      {"Host", "go.example"}, {"Accept-Language", "de-AT"}, {"CF-IPCountry", "AT"}};
  EXPECT_EQ(visit("/hello", austrian).location(), "https://example.org/at");
}

TEST_F(ShippedConfiguration, TheApiWorksThroughNginxWithoutItsMetrics) {
  postgres().insert_link("a/b", kTarget);
  changes = {{"127.0.0.1:8081", "127.0.0.1:" + std::to_string(service().port())}};
  load("api");
  const Headers headers{{"Host", "api.s.example"},
                        {"Authorization", "Bearer " + service().admin_key()},
                        {"Content-Type", "application/json"}};
  const Response created = fetch(origin, {.method = "POST",
                                          .path = "/api/links",
                                          .headers = headers,
                                          .body = Json{{"url", kTarget}}.dump()});
  ASSERT_EQ(created.status, 201) << created;
  EXPECT_EQ(visit("/" + created.json().value("code", "")).location(), kTarget);
  EXPECT_EQ(visit("/api/links/a%2Fb", headers).json().at("code"), "a/b");
  for (const std::string path :
       {"/metrics", "/metrics/", "//metrics", "/%6Detrics", "/metrics?a"}) {
    EXPECT_EQ(visit(path, headers).status, 404) << path;
  }
}

TEST_F(ShippedConfiguration, OwnErrorPagesKeepStatusAndHeaders) {
  for (const std::string page : {"unknown", "expired", "disabled", "later"}) {
    files.write("edgelink/" + page + ".html", page);
  }
  postgres().insert_link("old", kTarget);
  postgres().disable_link("old");
  postgres().insert_link({.code = "ended", .url = kTarget, .expires_at_ms = 1});
  load("own-error-pages");
  const auto expect_page = [&](const std::string& path, int status, const std::string& body,
                               const std::string& caching) {
    const Response response = visit(path);
    EXPECT_EQ(response.status, status);
    EXPECT_EQ(response.body, body);
    EXPECT_THAT(response.header("Cache-Control"), HasSubstr(caching));
  };
  expect_page("/never", 404, "unknown", "s-maxage=");
  expect_page("/old", 410, "disabled", "s-maxage=");
  expect_page("/ended", 410, "expired", "s-maxage=");
  postgres().stop();
  expect_page("/cold", 503, "later", "no-store");
  EXPECT_TRUE(visit("/cold").has_header("Retry-After"));
}

TEST_F(ShippedConfiguration, TheLongestTargetPassesThroughAProxy) {
  std::string target = "https://example.com/?d=";
  target.resize(8000, 'x');
  postgres().insert_link({.code = "long", .url = target, .forward_query = true});
  load("behind-nginx");
  EXPECT_EQ(visit("/long").location(), target);
  EXPECT_THAT(visit("/long?q=" + std::string(8000, 'y')).location(), StartsWith(target));
}

TEST_F(ShippedConfiguration, ReplicasAndClusterAnswerOverTls) {
  postgres_options = {.hba = "host all edgelink_edge samehost scram-sha-256",
                      .tls = localhost_certificate()};
  postgres().insert_link("promo", kTarget);
  const auto replica = postgres().make_replica();
  RedisCluster cluster({.password = "redis secret", .tls = localhost_certificate()}, 2);
  files.write("redis-password", "redis secret");
  const auto port = [](const Server& server) { return std::to_string(server.port()); };
  changes = {
      {"db1.internal", "127.0.0.1 port=" + port(postgres())},
      {"db2.internal", "127.0.0.1 port=" + port(*replica)},
      {"db3.internal", "127.0.0.1 port=" + port(*replica)},
      {"redis1.internal:6379", "127.0.0.1:" + port(cluster.node(0))},
      {"redis2.internal:6379", "127.0.0.1:" + port(cluster.node(1))},
      {"edgelink_preload on;", ""},
      {"edgelink_state_path", "#"},
      {"edgelink_zone 256m admission=on;", "edgelink_zone 4m admission=on; edgelink_cache_ttl 0;"}};
  load("replicas-and-cluster");
  const auto answered_from = [&](const std::string& source) {
    return eventually([&] {
      if (source == "replica") cluster.command({"DEL", redis_link_key({"", "promo"})});
      return visit("/promo").location() == kTarget && contains(access_log(), source + " \"promo\"");
    });
  };
  EXPECT_TRUE(answered_from("replica"));
  EXPECT_TRUE(answered_from("redis"));
  EXPECT_EQ(visit("/healthz").status, 204);
  EXPECT_EQ(visit("/metrics").status, 404);
}

}  // namespace
}  // namespace edgelink::test
