#include <random>
#include <string>
#include <vector>

#include "tests/harness/mock_server.hpp"
#include "tests/system/abuse/abuse_test.hpp"

namespace edgelink::test {
namespace {

using ::testing::HasSubstr;
using Refusals = AbuseTest;

struct BadLink {
  std::string alias;
  std::string url;
  std::string field;
  std::string cause;
};

TEST_F(Refusals, EveryWritePathRefusesTheSameLinksAndSaysWhy) {
  service_options.settings = "[abuse]\nreserved_aliases = ['pricing']\nblocklists = ['" +
                             files.write("list", "bad.example\n") + "']";
  const std::vector<BadLink> bad_links = {
      {"one", "javascript:alert(1)", "url", "http:// or https://"},
      {"two", "example.com/page", "url", "absolute URL"},
      {"three", "https://me:hunter2@example.com/", "url", "user name or password"},
      {"four", "https://S.EXAMPLE.:443/four", "url", "own domain"},
      {"five", "https://www.BAD.example/", "url", "blocklist"},
      {"six", "https://example.com/" + std::string(7978, 'x') + "é", "url", "8000 bytes"},
      {"ROBOTS.txt", "https://example.com/", "alias", "is reserved"},
      {"Pricing", "https://example.com/", "alias", "is reserved"}};
  for (const BadLink& link : bad_links) {
    SCOPED_TRACE(link.alias);
    const Json body = {{"url", link.url}, {"alias", link.alias}};
    const Response single = api().post("/api/links", body);
    EXPECT_EQ(single.status, 400);
    EXPECT_EQ(single.json().value("field", ""), link.field);
    EXPECT_THAT(single.body, HasSubstr(link.cause));
    EXPECT_THAT(api().post("/api/links/batch", {{"links", {body}}}).body, HasSubstr(link.cause));
    const Outcome created = cli({"create", link.url, "--alias", link.alias});
    EXPECT_NE(created.status, 0);
    EXPECT_THAT(created.err, HasSubstr(link.cause));
    const Outcome imported = cli(
        {"import", files.write("links.csv", "code,url\n" + link.alias + "," + link.url + "\n")});
    EXPECT_NE(imported.status, 0);
    EXPECT_THAT(imported.out + imported.err, HasSubstr(link.cause));
  }
  EXPECT_EQ(postgres().number("SELECT count(*) FROM links"), 0);
  EXPECT_EQ(service().metric(R"(edgelink_refusals_total{reason="own_domain"})"), 2);
  EXPECT_FALSE(contains(service().log(), "hunter2"));
}

TEST_F(Refusals, OnlyAnAdminMayTakeABrandsName) {
  service_options.settings = "abuse.brands = ['PayPal']";
  const Json body = {{"url", "https://example.com/"}, {"alias", "paypa1-login"}};
  const Response refused = service().api(service().add_key("ads")).post("/api/links", body);
  EXPECT_EQ(refused.status, 400);
  EXPECT_THAT(refused.body, HasSubstr("PayPal"));
  EXPECT_EQ(api().post("/api/links", body).status, 201);
}

TEST_F(Refusals, AcceptedTargetsReachVisitorsAsStoredAndAreNeverRequested) {
  service_options.settings = "abuse.recheck_after = '0s'";
  const MockServer site;
  std::string longest = "https://example.com/?d=";
  for (std::mt19937 random(1); longest.size() < 8000;) {
    longest += static_cast<char>('a' + random() % 26);
  }
  const std::vector<std::string> unchanged = {
      "https://example.com/go?sig=ab%2Fcd%3D&pct=50%25",
      "https://example.com/c%2B%2B.pdf?to=a%2Bb%40example.com&q=x+y",
      "https://example.com/p?draft&k=1&k=2&e=&a.b=3#part-2", longest, site.url("/page")};
  for (const std::string& url : unchanged) {
    EXPECT_EQ(edge().get("/" + api().create(url)).location(), url);
  }
  const Json international = try_create("https://bücher.example/café?q=🙂").json();
  EXPECT_EQ(international["url"], "https://xn--bcher-kva.example/caf%C3%A9?q=%F0%9F%99%82");
  EXPECT_EQ(edge().get("/" + international["code"].get<std::string>()).location(),
            international.value("url", ""));
  ASSERT_TRUE(eventually(
      [&] { return service().metric(R"(edgelink_rechecked_links_total{pass="recent"})") == 6; }));
  EXPECT_TRUE(site.requests().empty());
}

}  // namespace
}  // namespace edgelink::test
