#include "common/purge_tag.hpp"
#include "tests/harness/edge_stack.hpp"

namespace edgelink::test {
namespace {

class EdgeDomains : public EdgeTest {
 protected:
  void SetUp() override {
    change_domains("INSERT INTO domains VALUES ('', 's.example', 'https://s.example', false)");
    add_link("hello");
  }

  void change_domains(const std::string& statement) {
    postgres().sql(statement + "; SELECT log_link_changes('{domains}', '{\"\"}', '{\"\"}')");
  }

  // Its link `hello` leads to the target_of() its host.
  void add_domain(const std::string& host) {
    postgres().insert_link({.code = "hello", .url = target_of(host), .domain = host});
    change_domains(
        "INSERT INTO domains SELECT host, host, 'https://' || host, false "
        "FROM (VALUES ('" +
        host + "')) AS added (host)");
  }

  static Response visit(const Edge& edge, const std::string& host,
                        const std::string& path = "/hello") {
    return edge.get(path, {{"Host", host}});
  }
};

TEST_F(EdgeDomains, ArePickedByHostAmongAThousandWithNoReload) {
  edge_options.workers = 2;
  edge_options.http = "edgelink_zone 256k;";
  change_domains(
      "INSERT INTO domains SELECT 'd' || n || '.example', 'd' || n || '.example', '', false "
      "FROM generate_series(1, 1000) n");
  ASSERT_THAT(visit(edge(), "s.example"), Redirects("hello"));
  add_domain("go.example");
  ASSERT_TRUE(eventually(
      [&] { return visit(edge(), "go.example").location() == target_of("go.example"); }));
  for (const char* host : {"go.example", "GO.Example:8443", "go.example."}) {
    const Response answer = visit(edge(), host);
    EXPECT_THAT(answer, Redirects("go.example")) << host;
    EXPECT_EQ(answer.header("Cache-Tag"), purge_tag_text({"go.example", "hello"}));
  }
  EXPECT_EQ(visit(edge(), "d1000.example").status, 404);
  EXPECT_THAT(visit(edge(), "s.example"), Redirects("hello"));
}

TEST_F(EdgeDomains, ANameThatIsNotListedGetsNobodysLinks) {
  add_domain("go.example");
  change_domains(
      "INSERT INTO domain_aliases VALUES ('also.example', 'go.example', 'https://also.example')");
  for (const char* host : {"www.s.example", "localhost", "edge-1", "192.0.2.1", "[::1]:8080"}) {
    EXPECT_THAT(visit(edge(), host), Redirects("hello")) << host;
  }
  for (const char* host : {"also.example", "www.go.example"}) {
    const Response answer = visit(edge(), host);
    EXPECT_THAT(answer, Redirects("go.example")) << host;
    EXPECT_EQ(answer.header("Cache-Tag"),
              purge_tag_text({"go.example", "hello"}) + "," + purge_tag_text(kDomainsKey));
  }
  await_log(edge());
  const Response unlisted = visit(edge(), "unlisted.example");
  EXPECT_EQ(unlisted.status, 404);
  EXPECT_EQ(unlisted.header("Cache-Control"), "no-store");
  EXPECT_EQ(edge().metric("edgelink_unknown_host_total"), 1);
  EXPECT_TRUE(comes_to_log(edge(), "add https://unlisted.example --alias-of"));

  // It may have been added since the edge last heard.
  postgres().stop();
  EXPECT_TRUE(eventually([&] { return visit(edge(), "unlisted.example").status == 503; }));
}

TEST_F(EdgeDomains, ALocationMayNameAnyOfThem) {
  edge_options.server = R"(
      location /own/ { edgelink; edgelink_domain s.example; }
      location /empty/ { edgelink; edgelink_domain ""; }
      location /go/ { edgelink; edgelink_domain go.example; })";
  add_domain("go.example");
  EXPECT_THAT(visit(edge(), "go.example", "/own/hello"), Redirects("hello"));
  EXPECT_THAT(visit(edge(), "go.example", "/empty/hello"), Redirects("hello"));
  EXPECT_THAT(visit(edge(), "s.example", "/go/hello"), Redirects("go.example"));
  EXPECT_THAT(
      Edge::check_config(connected(EdgeOptions{.location = "edgelink_domain bücher.example;"})).err,
      testing::HasSubstr("xn--"));
}

TEST_F(EdgeDomains, MayIgnoreCaseInLookupsTagsAndLogs) {
  edge_options.location = "add_header X-Code $edgelink_code;";
  add_domain("qr.example");
  ASSERT_EQ(visit(edge(), "qr.example", "/HELLO").status, 404);
  change_domains("UPDATE domains SET ignore_case = true WHERE key = 'qr.example'");
  ASSERT_TRUE(eventually([&] { return visit(edge(), "qr.example", "/HELLO").status == 302; }));
  const Response answer = visit(edge(), "QR.EXAMPLE", "/HeLLo.");
  EXPECT_THAT(answer, Redirects("qr.example"));
  EXPECT_EQ(answer.header("Cache-Tag"), purge_tag_text({"qr.example", "hello"}));
  EXPECT_EQ(answer.header("X-Code"), "hello");
  EXPECT_EQ(visit(edge(), "s.example", "/HELLO").status, 404);

  change_domains("UPDATE domains SET ignore_case = true WHERE key = ''");
  EXPECT_TRUE(eventually([&] { return visit(edge(), "localhost", "/HELLO").status == 302; }));
}

TEST_F(EdgeDomains, AreNeverGuessedInAnOutage) {
  add_domain("go.example");
  ASSERT_THAT(visit(edge(), "go.example"), Redirects("go.example"));
  ASSERT_THAT(visit(edge(), "s.example"), Redirects("hello"));
  const std::string list_key(kDomainListKey);
  ASSERT_TRUE(eventually([&] {
    return redis()
               .command({"EXISTS", list_key, redis_key_of("hello"),
                         redis_link_key({"go.example", "hello"})})
               .integer == 3;
  }));
  postgres().stop();
  ASSERT_TRUE(edge().reload());
  EXPECT_THAT(visit(edge(), "go.example"), RedirectsFrom("shm", "go.example"));
  EXPECT_THAT(visit(Edge(connected(EdgeOptions{})), "go.example"),
              RedirectsFrom("stale", "go.example"));

  redis().command({"DEL", list_key});
  const Edge without_list(connected(EdgeOptions{}));
  EXPECT_THAT(visit(without_list, "go.example"), IsOutage());
  postgres().start();
  EXPECT_TRUE(eventually(
      [&] { return visit(without_list, "go.example").location() == target_of("go.example"); }));
}

}  // namespace
}  // namespace edgelink::test
