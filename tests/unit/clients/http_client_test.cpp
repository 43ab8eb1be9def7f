#include "create-service/base/http_client.hpp"

#include <gmock/gmock.h>

#include "tests/harness/mock_server.hpp"
#include "tests/harness/wait.hpp"

namespace edgelink::test {
namespace {

using ::testing::HasSubstr;

std::string http_failure_of(const OutgoingRequest& request) try {
  return "status " + std::to_string(HttpClient().send(request).status);
} catch (const HttpError& error) {
  return error.what();
}

TEST(HttpClient, SendsWhatItIsGivenAndCarriesNothingOver) {
  const MockServer server([](const Request&) {
    return Response{.status = 418, .headers = {{"Retry-After", "7"}}, .body = "tea"};
  });
  HttpClient client;
  const std::string body("a\0b", 3);
  const HttpReply reply = client.send({.method = "POST",
                                       .url = server.url("/a/../%2F?q"),
                                       .headers = {{"Key", "secret"}},
                                       .body = body,
                                       .timeout = kPatience});
  EXPECT_EQ(reply.status, 418);
  EXPECT_EQ(reply.header("RETRY-after"), "7");
  EXPECT_EQ(reply.body, "tea");
  client.send({.url = server.url("/"), .timeout = kPatience});

  const std::vector<Request> seen = server.requests();
  EXPECT_EQ(seen.at(0).path, "/a/../%2F?q");
  EXPECT_EQ(seen.at(0).body, body);
  EXPECT_EQ(seen.at(0).header("Key"), "secret");
  EXPECT_EQ(seen.at(1).method, "GET");
  EXPECT_EQ(seen.at(1).header("Key"), "");
}

TEST(HttpClient, VerifiesTlsAndFollowsNoRedirect) {
  const MockServer plain;
  const MockServer secure(
      [&](const Request&) {
        return Response{.status = 302, .headers = {{"Location", plain.url("/")}}};
      },
      localhost_certificate());
  OutgoingRequest request{.url = secure.url("/"), .timeout = kPatience};
  EXPECT_THAT(http_failure_of(request), HasSubstr("certificate"));
  request.ca_file = test_ca().ca_file();
  EXPECT_EQ(http_failure_of(request), "status 302");
  EXPECT_TRUE(plain.requests().empty());

  const MockServer misnamed({}, test_ca().issue("DNS:other.example"));
  request.url = misnamed.url("/");
  EXPECT_THAT(http_failure_of(request), HasSubstr("subject name"));
}

TEST(HttpClient, KeepsToItsLimits) {
  const MockServer server([](const Request& request) {
    return Response{.status = request.path == "/hang" ? MockServer::kNeverAnswer : 200,
                    .body = "12345"};
  });
  OutgoingRequest request{.url = server.url("/"), .timeout = kPatience, .max_reply_bytes = 5};
  EXPECT_EQ(http_failure_of(request), "status 200");
  request.max_reply_bytes = 4;
  EXPECT_EQ(http_failure_of(request), "the reply is over 4 bytes");
  EXPECT_THAT(
      http_failure_of({.url = server.url("/hang"), .timeout = std::chrono::milliseconds(20)}),
      HasSubstr("time"));
  EXPECT_EQ(http_failure_of({.url = server.url("/hang"), .cancelled = [] { return true; }}),
            "cancelled");
  EXPECT_THAT(http_failure_of({.url = server.url("/"), .headers = {{"Key", "a\r\nOther: b"}}}),
              HasSubstr("line break"));
  const TempDir directory;
  EXPECT_THAT(http_failure_of({.url = "file://" + directory.write("file", "text")}),
              HasSubstr("\"file\""));
}

}  // namespace
}  // namespace edgelink::test
