#include <string>

#include "tests/harness/shipped_edge.hpp"

namespace edgelink::test {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

class Http3 : public ShippedConfiguration {
 protected:
  void SetUp() override {
    const std::string nginx = run({nginx_path(), "-V"}).err;
    if (!contains(nginx, "--with-http_v3_module")) {
      GTEST_SKIP() << lines_of(nginx).at(0) << " has no HTTP/3, which came with 1.25. "
                   << "scripts/check-debian13 runs this test.";
    }
    if (!contains(run_ok({"curl", "--version"}), "HTTP3")) GTEST_SKIP() << "curl has no HTTP/3";
    postgres().insert_link("promo", "https://example.com/sale");
    changes = {{"worker_processes auto;", "worker_processes 2;"}, {"edgelink_preload on;", ""}};
    load("tls-http3");
  }

  // It prints the headers and the body, and fails rather than fall back to TCP.
  Arguments curl(const std::string& path, const Arguments& options = {}) const {
    Arguments command{"curl",         "--disable",         "--http3-only", "--silent",
                      "--show-error", "--include",         "--noproxy",    "*",
                      "--cacert",     test_ca().ca_file(), origin + path};
    command.insert(command.end(), options.begin(), options.end());
    return command;
  }

  bool logs(const std::string& text) const {
    return eventually([&] { return contains(access_log(), text); });
  }
};

TEST_F(Http3, IsOfferedOverTcpAndGivesEveryKindOfAnswer) {
  postgres().insert_link("old", "https://example.com/old");
  postgres().disable_link("old");
  ASSERT_TRUE(eventually([&] { return visit("/readyz").status == 200; }));
  for (const std::string source : {"primary", "shm"}) {
    EXPECT_THAT(run_ok(curl("/promo")),
                AllOf(StartsWith("HTTP/3 302"), HasSubstr("location: https://example.com/sale\r\n"),
                      HasSubstr("strict-transport-security:")));
    EXPECT_TRUE(logs(source + " \"promo\"")) << access_log();
  }
  EXPECT_THAT(run_ok(curl("/promo+")), AllOf(StartsWith("HTTP/3 200"), HasSubstr("</html>")));
  EXPECT_THAT(run_ok(curl("/never")), AllOf(StartsWith("HTTP/3 404"), HasSubstr("</html>")));
  EXPECT_THAT(run_ok(curl("/old", {"--head"})),
              AllOf(StartsWith("HTTP/3 410"), EndsWith("\r\n\r\n")));
  EXPECT_THAT(run_ok(curl("/metrics")), StartsWith("HTTP/3 404"));

  const Response over_tcp = fetch(origin, {.path = "/promo", .http2 = true});
  EXPECT_TRUE(over_tcp.http2);
  EXPECT_THAT(over_tcp.header("Alt-Svc"), StartsWith("h3=\":443\""));
  EXPECT_EQ(fetch(loopback_url(http_port), {.path = "/promo"}).status, 302);
}

// HTTP/3 has no Host header. The name comes as :authority.
TEST_F(Http3, ChoosesTheDomainByItsAuthority) {
  ASSERT_EQ(cli({"domains", "add", "https://go.example"}).status, 0);
  api().create("https://example.org/go", {{"alias", "promo"}, {"domain", "go.example"}});
  EXPECT_TRUE(eventually([&] {
    return contains(run_ok(curl("/promo", {"--header", "Host: go.example"})), "example.org/go");
  }));
}

TEST_F(Http3, AVisitorMayLeaveDuringALookup) {
  ASSERT_TRUE(eventually([&] { return visit("/readyz").status == 200; }));
  postgres().freeze();
  // On a busy machine, curl may give up before it has sent the request. NGINX logs 000 when a QUIC
  // connection is closed under a request, and 499 when only its stream is.
  const bool left = eventually([&] {
    run(curl("/promo", {"--max-time", "0.5"}));
    return contains(access_log(), "\"GET /promo HTTP/3.0\" 000 ") ||
           contains(access_log(), "\"GET /promo HTTP/3.0\" 499 ");
  });
  postgres().thaw();
  EXPECT_TRUE(left) << access_log();
  EXPECT_TRUE(eventually([&] { return run_ok(curl("/promo")).starts_with("HTTP/3 302"); }));
}

}  // namespace
}  // namespace edgelink::test
