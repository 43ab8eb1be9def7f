#include "tests/harness/varnish.hpp"

#include "tests/system/clicks/click_fixture.hpp"

namespace edgelink::test {
namespace {

using ThroughVarnish = ClickTest;

std::string documented_log_format() {
  const std::string manual = read_file(source_path("docs/guides/cdn-logs.md"));
  const std::size_t start = manual.find("-F '", manual.find("varnishncsa -j")) + 4;
  return manual.substr(start, manual.find('\'', start) - start);
}

TEST_F(ThroughVarnish, EdgeCountsPlusImportedLogsEqualTheRequestsSent) {
  edge_options.location = "edgelink_cdn varnish; edgelink_stale_while_revalidate 600s;";
  postgres().insert_link({.code = "brief", .url = "https://example.com/", .cdn_ttl = 1});
  postgres().insert_link("probed", "https://example.com/");
  service();  // it tells edges that s.example is a short domain
  const Varnish varnish({edge().port()});
  std::size_t requests = 0;
  const auto visit = [&](const char* path, const char* agent = kPhoneAgent,
                         const char* method = "GET") {
    ++requests;
    const Headers headers{{"Host", "s.example"}, {"User-Agent", agent}};
    return fetch(varnish.url(), {.method = method, .path = path, .headers = headers});
  };

  for (int i = 0; i < 20; ++i) {
    ASSERT_EQ(visit("/promo").status, 302);
  }
  visit("/promo?utm_source=a", "Mozilla/5.0 (iPhone) quote\" backslash\\ \xFF");
  visit("/promo", "ExamplePreviewBot/1.0");
  visit("/promo", kPhoneAgent, "HEAD");
  // Varnish fetches this one with GET.
  EXPECT_EQ(visit("/probed", kPhoneAgent, "HEAD").status, 302);
  visit("/missing");
  visit("/missing");
  // Until it has gone stale, been served so, and been refreshed in the background.
  std::int64_t brief_requests = 0;
  const double redirects_before = edge().metric(R"(edgelink_answers_total{status="302"})");
  wait_until("a background refresh", [&] {
    ++brief_requests;
    EXPECT_EQ(visit("/brief").status, 302);
    return edge().metric(R"(edgelink_answers_total{status="302"})") >= redirects_before + 2;
  });

  std::string log;
  wait_until("Varnish's log", [&] {
    log = run_ok(
        {"varnishncsa", "-n", varnish.work_directory(), "-d", "-j", "-F", documented_log_format()});
    return lines_of(log).size() == requests;
  });
  // Two nodes that started together hand out the same vxids.
  EXPECT_THAT(log, testing::ContainsRegex(R"("id":"[0-9]+-[0-9]{6}")"));
  edge().stop();
  drain();
  EXPECT_LT(total(), 21);
  for (int time = 0; time < 2; ++time) {
    const Outcome imported = cli({"clicks", "import", "-"}, log);
    EXPECT_EQ(imported.status, 0) << imported.err;
    EXPECT_EQ(total(), 21);
    EXPECT_EQ(total("brief"), brief_requests);
  }
  EXPECT_EQ(total("probed"), 0);
  EXPECT_EQ(stats()["bots"], 1);
}

}  // namespace
}  // namespace edgelink::test
