#include <gmock/gmock.h>

#include <ctime>

#include "create-service/cdn/vendor.hpp"

namespace edgelink {
namespace {

using std::chrono::seconds;

std::string verdict(Vendor (*make)(), int status, const std::string& body = "",
                    const HttpHeaders& headers = {}) try {
  return "accepted" + make().accept({.tags = {"a", "b"}}, {status, headers, body});
} catch (const PurgeFailure& failure) {
  return std::string(cause_name(failure.cause));
}

TEST(Purgers, KnowCloudflaresWaysOfSayingNo) {
  const auto with_code = [](int status, int code) {
    return verdict(cloudflare_vendor, status,
                   R"({"success":false,"errors":[{"code":)" + std::to_string(code) + "}]}");
  };
  EXPECT_EQ(verdict(cloudflare_vendor, 200, R"({"success":true,"errors":[]})"), "accepted");
  EXPECT_EQ(with_code(200, 1134), "rate_limited");
  EXPECT_EQ(with_code(200, 1015), "refused");
  EXPECT_EQ(with_code(400, 6003), "credentials");
  EXPECT_EQ(with_code(403, 10000), "credentials");
  EXPECT_EQ(with_code(429, 10000), "rate_limited");
  EXPECT_EQ(verdict(cloudflare_vendor, 500, R"({"success":true})"), "unavailable");
  for (const char* body : {"", "<html>", "[]", "7", R"({"success":"true","errors":7})"}) {
    EXPECT_EQ(verdict(cloudflare_vendor, 200, body), "unavailable") << body;
  }
}

TEST(Purgers, NeedFastlyToNameEveryKey) {
  EXPECT_EQ(verdict(fastly_vendor, 200, R"({"a":"1-2","b":"1-3"})"), "accepted");
  EXPECT_EQ(verdict(fastly_vendor, 200, R"({"a":"1-2"})"), "refused");
  EXPECT_EQ(verdict(fastly_vendor, 200, "<html>"), "refused");
  EXPECT_EQ(verdict(fastly_vendor, 401, R"({"msg":"no","detail":null})"), "credentials");
}

TEST(Purgers, KnowCloudFrontsWaysOfSayingNo) {
  const auto with_code = [](int status, const std::string& code) {
    return verdict(cloudfront_vendor, status,
                   "<ErrorResponse><Error><Code>" + code + "</Code></Error></ErrorResponse>");
  };
  EXPECT_EQ(verdict(cloudfront_vendor, 201,
                    "<i:Invalidation xmlns:i='urn:x'><!-- <Id>0</Id> --><i:Id "
                    ">I&#49;</i:Id></i:Invalidation>"),
            "acceptedI1");
  EXPECT_EQ(verdict(cloudfront_vendor, 200, "<html>"), "unavailable");
  EXPECT_EQ(with_code(400, "TooManyInvalidationsInProgress"), "rate_limited");
  EXPECT_EQ(with_code(400, "Throttling"), "rate_limited");
  EXPECT_EQ(with_code(400, "ExpiredToken"), "credentials");
  EXPECT_EQ(with_code(403, "AccessDenied"), "credentials");
  EXPECT_EQ(with_code(404, "NoSuchDistribution"), "unavailable");
  EXPECT_EQ(with_code(413, "BatchTooLarge"), "refused");
}

TEST(Purgers, TrustOnlyAVarnishThatRunsOurVcl) {
  EXPECT_EQ(verdict(varnish_vendor, 200, "", {{"edgelink-purged", "0"}}), "accepted");
  EXPECT_EQ(verdict(varnish_vendor, 200), "unavailable");
  EXPECT_EQ(verdict(varnish_vendor, 403), "credentials");
}

TEST(Purgers, TakeAny2xxFromAWebhook) {
  EXPECT_EQ(verdict(webhook_vendor, 200, "anything"), "accepted");
  EXPECT_EQ(verdict(webhook_vendor, 299), "accepted");
  EXPECT_EQ(verdict(webhook_vendor, 302), "unavailable");
}

TEST(Purgers, NeverAskBunnyToEmptyTheZone) {
  EXPECT_THROW(bunny_vendor().purge_request({}, {}), std::logic_error);
  EXPECT_THROW(bunny_vendor().purge_request({}, {.tags = {""}}), std::logic_error);
}

TEST(Purgers, ReadHowLongToWaitUpToAnHour) {
  const auto wait = [](const HttpHeaders& headers) {
    return PurgeFailure(PurgeFailure::Cause::kRateLimited, HttpReply{429, headers}, "").retry_after;
  };
  EXPECT_EQ(wait({}), seconds(0));
  EXPECT_EQ(wait({{"retry-after", "40"}}), seconds(40));
  EXPECT_EQ(wait({{"retry-after", "9223372036854775807"}}), seconds(3600));
  EXPECT_EQ(wait({{"retry-after", "-5"}}), seconds(0));
  EXPECT_EQ(wait({{"retry-after", "soon"}}), seconds(0));
  EXPECT_EQ(wait({{"retry-after", "Sun, 06 Nov 1994 08:49:37 GMT"}}), seconds(0));
  EXPECT_EQ(wait({{"retry-after", "Fri, 01 Jan 2100 00:00:00 GMT"}}), seconds(3600));
  const std::string reset = std::to_string(std::time(nullptr) + 7200);
  EXPECT_EQ(wait({{"fastly-ratelimit-remaining", "0"}, {"fastly-ratelimit-reset", reset}}),
            seconds(3600));
  EXPECT_EQ(wait({{"fastly-ratelimit-remaining", "9"}, {"fastly-ratelimit-reset", reset}}),
            seconds(0));
}

}  // namespace
}  // namespace edgelink
