#include <future>

#include "tests/harness/mock_server.hpp"
#include "tests/harness/relay.hpp"
#include "tests/harness/stack.hpp"

namespace edgelink::test {
namespace {

Response echo(const Request& request) {
  return {.status = 200, .body = request.method + " " + request.path + " " + request.body};
}

TEST(HarnessHttp, SendsPathsRawAndTrustsOnlyItsOwnAuthority) {
  const MockServer trusted(echo, localhost_certificate());
  EXPECT_EQ(fetch(trusted.url(), {.method = "PUT", .path = "/a/../%zz", .body = "x"}).body,
            "PUT /a/../%zz x");
  CertificateAuthority other;
  const MockServer stranger(echo, other.issue());
  EXPECT_EQ(fetch(stranger.url(), {}).status, 0);
}

TEST(HarnessRelay, HoldsCutsAndResumes) {
  const MockServer server(echo);
  Relay relay(server.port());
  const auto get = [&](const std::string& path) {
    return fetch(loopback_url(relay.port()), {.path = path}).status;
  };
  relay.hold_replies("/slow");
  auto slow = std::async(std::launch::async, get, "/slow");
  ASSERT_TRUE(eventually([&] { return relay.held_reply_bytes() > 0; }));
  EXPECT_EQ(get("/quick"), 200);
  relay.resume();
  EXPECT_EQ(slow.get(), 200);

  relay.cut();
  EXPECT_EQ(get("/quick"), 0);
  relay.resume();
  EXPECT_EQ(get("/quick"), 200);
  EXPECT_EQ(count_of(relay.sent_by_clients(), "/quick"), 2U);
}

}  // namespace
}  // namespace edgelink::test
