#include "tests/harness/varnish.hpp"

#include "tests/harness/mock_server.hpp"
#include "tests/harness/relay.hpp"
#include "tests/system/clicks/click_fixture.hpp"

namespace edgelink::test {
namespace {

using ThroughVarnish = ClickTest;

std::string documented_log_format() {
  const std::string manual = read_file(source_path("docs/guides/cdn-logs.md"));
  const std::size_t start = manual.find("-F '", manual.find("varnishncsa -j")) + 4;
  return manual.substr(start, manual.find('\'', start) - start);
}

TEST_F(ThroughVarnish, EdgeCountsPlusImportedLogsEqualTheRequestsSentWithOneEdgeDown) {
  edge_options.location = "edgelink_cdn varnish; edgelink_stale_while_revalidate 600s;";
  postgres().insert_link({.code = "brief", .url = "https://example.com/", .cdn_ttl = 1});
  postgres().insert_link("probed", "https://example.com/");
  service();  // it tells edges that s.example is a short domain
  Relay dead_edge(edge().port());
  dead_edge.cut();
  const Varnish varnish({dead_edge.port(), edge().port()});
  wait_until("the probes", [&] {
    return contains(run_ok({"varnishlog", "-n", varnish.work_directory(), "-d", "-g", "raw", "-i",
                            "Backend_health"}),
                    "Went sick");
  });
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

TEST(VarnishsUnit, KeepsABatchThatIsRefusedAndSendsTheOthers) {
  MockServer proxy([](const Request& request) {
    return Response{.status = request.body == "large" ? 413 : 200};
  });
  const MockServer edge;
  const Varnish varnish({edge.port()});
  const TempDir spool;
  spool.write("1.gz", "large");
  spool.write("2.gz", "small");
  const auto run_until_it_sends = [&](const std::string& body) {
    const std::size_t before = proxy.requests().size();
    Process unit(
        {source_path("config/systemd/edgelink-varnish-logs"), "-n", varnish.work_directory()},
        {.environment = {{"EDGELINK_URL", proxy.url()},
                         {"EDGELINK_KEY_FILE", spool.write("key", "secret")},
                         {"EDGELINK_SPOOL", spool.path()}}});
    EXPECT_TRUE(eventually([&] {
      const std::vector<Request> sent = proxy.requests();
      return std::any_of(sent.begin() + static_cast<long>(before), sent.end(),
                         [&](const Request& request) { return request.body == body; });
    })) << body;
    unit.stop();
  };
  run_until_it_sends("small");
  proxy.set_handler([](const Request&) { return Response{.status = 200}; });
  run_until_it_sends("large");
}

}  // namespace
}  // namespace edgelink::test
