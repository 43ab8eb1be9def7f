#include <algorithm>
#include <string>
#include <vector>

#include "tests/harness/redis_groups.hpp"
#include "tests/harness/stack.hpp"

namespace edgelink::test {
namespace {

using ::testing::HasSubstr;
using ::testing::MatchesRegex;

class RateLimiting : public StackTest {
 protected:
  RateLimiting() { service_options.environment["EDGELINK_ABUSE_REDIS_TIMEOUT"] = "30s"; }
};

Request create_request(const std::string& from = {}, const Headers& headers = {}) {
  return {.method = "POST",
          .path = "/api/links",
          .headers = headers,
          .body = R"({"url": "https://example.com/"})",
          .from_address = from};
}

int create_status(const ApiClient& client, const std::string& from = {},
                  const Headers& headers = {}) {
  return client.request(create_request(from, headers)).status;
}

Json batch_of(std::size_t count) {
  return {{"links", std::vector<Json>(count, Json{{"url", "https://example.com/"}})}};
}

TEST_F(RateLimiting, AKeyHasItsOwnRateAndIsToldWhereItStands) {
  const ApiClient client = service().api(service().add_key("ads", {"--rate", "4/h"}));
  const Response first = client.request(create_request());
  EXPECT_EQ(first.header("RateLimit-Policy"), R"("key";q=4;w=3600, "address";q=20000;w=60)");
  EXPECT_EQ(first.header("RateLimit"), R"("key";r=3;t=3600)");

  const Response too_many = client.post("/api/links/batch", batch_of(4));
  EXPECT_EQ(too_many.status, 429);
  EXPECT_THAT(too_many.body, HasSubstr("has 3 left"));
  EXPECT_EQ(client.post("/api/links/batch", batch_of(3)).status, 200);

  const Response refused = client.request(create_request());
  EXPECT_EQ(refused.status, 429);
  EXPECT_THAT(refused.header("RateLimit"), MatchesRegex(R"("key";r=0;t=3[0-9]{3})"));
  EXPECT_THAT(refused.header("Retry-After"), MatchesRegex("3[0-9]{3}"));
  EXPECT_EQ(postgres().number("SELECT count(*) FROM links"), 4);
  EXPECT_EQ(client.get("/api/links").status, 200);
  EXPECT_EQ(service().metric(R"(edgelink_rate_limited_total{limit="key"})"), 2);

  const ApiClient brief = service().api(service().add_key("ads", {"--rate", "1/s"}));
  ASSERT_TRUE(eventually([&] { return create_status(brief) == 429; }));
  EXPECT_TRUE(eventually([&] { return create_status(brief) == 201; }));
}

TEST_F(RateLimiting, ABatchOverAWholeLimitIsNotToldToRetry) {
  service_options.settings = "abuse.creates_per_address = '6/d'";
  const ApiClient small = service().api(service().add_key("ads", {"--rate", "4/h"}));
  const Response refused = small.post("/api/links/batch", batch_of(7));
  EXPECT_EQ(refused.status, 400);
  EXPECT_FALSE(refused.has_header("Retry-After"));
  EXPECT_EQ(refused.json()["field"], "links");
  EXPECT_THAT(refused.body, HasSubstr("key's whole rate limit of 4/h; send at most 4"));
  EXPECT_THAT(service().api(service().add_key("blog")).post("/api/links/batch", batch_of(7)).body,
              HasSubstr("address's whole rate limit of 6/d; send at most 6"));
  EXPECT_EQ(small.post("/api/links/batch", batch_of(4)).status, 200);
}

TEST_F(RateLimiting, InstancesShareOneCountAndEachGoesOnAloneWithoutRedis) {
  Service second(connected(service_options));
  const std::string key = service().add_key("ads", {"--rate", "3/h"});
  EXPECT_EQ(create_status(service().api(key)), 201);
  EXPECT_EQ(create_status(second.api(key)), 201);
  EXPECT_EQ(create_status(service().api(key)), 201);
  EXPECT_EQ(create_status(second.api(key)), 429);

  const ApiClient client = service().api(service().add_key("blog", {"--rate", "10/h"}));
  EXPECT_EQ(client.post("/api/links/batch", batch_of(4)).status, 200);
  redis().stop();
  const auto replies = client.request_all(std::vector<Request>(20, create_request()));
  EXPECT_EQ(std::count_if(replies.begin(), replies.end(),
                          [](const Response& r) { return r.status == 201; }),
            6);
  EXPECT_GT(service().metric("edgelink_rate_limit_fallbacks_total"), 0);
  redis().start();
  EXPECT_EQ(create_status(client), 429);
}

TEST_F(RateLimiting, BothLimitsAreCountedTogetherInACluster) {
  RedisCluster cluster;
  service_options.redis = cluster.url();
  const ApiClient client = service().api(service().add_key("ads", {"--rate", "1/h"}));
  EXPECT_EQ(create_status(client), 201);
  service().restart();
  EXPECT_EQ(create_status(client), 429);
}

TEST_F(RateLimiting, AnAddressIsLimitedAcrossKeysAndOnlyAListedProxyCanNameIt) {
  service_options.settings = "trusted_proxies = ['127.0.0.3']\nabuse.creates_per_address = '1/h'";
  const ApiClient ads = service().api(service().add_key("ads"));
  const ApiClient blog = service().api(service().add_key("blog"));
  const Headers visitor = {{"X-Forwarded-For", "203.0.113.7"}};
  EXPECT_EQ(create_status(ads, "127.0.0.2"), 201);
  EXPECT_EQ(create_status(blog, "127.0.0.2"), 429);
  EXPECT_EQ(create_status(blog, "127.0.0.2", visitor), 429);
  EXPECT_EQ(create_status(blog, "127.0.0.3", visitor), 201);
  EXPECT_EQ(create_status(blog, "127.0.0.3", {{"X-Forwarded-For", "198.51.100.1, 203.0.113.7"}}),
            429);
  EXPECT_EQ(create_status(blog, "127.0.0.3", {{"X-Forwarded-For", "203.0.113.8"}}), 201);

  // Of our scripts, only the limiter's calls PTTL.
  const long long scripts_run = redis().calls("pttl");
  const Response unlimited = api().request(create_request("127.0.0.2"));
  EXPECT_EQ(unlimited.status, 201);
  EXPECT_FALSE(unlimited.has_header("RateLimit"));
  EXPECT_GT(scripts_run, 0);
  EXPECT_EQ(redis().calls("pttl"), scripts_run);
}

TEST_F(RateLimiting, FailedAuthenticationIsLimitedWithoutLockingOutKeysInUse) {
  service_options.settings = "abuse.failed_authentications = '2/h'";
  Service second(connected(service_options));
  EXPECT_EQ(create_status(api()), 201);
  EXPECT_EQ(create_status(service().api("wrong")), 401);
  EXPECT_EQ(create_status(second.api("wrong")), 401);
  const Response refused = second.api("wrong").request(create_request());
  EXPECT_EQ(refused.status, 429);
  EXPECT_TRUE(refused.has_header("Retry-After"));
  EXPECT_EQ(create_status(second.api("wrong"), "127.0.0.2"), 401);
  EXPECT_TRUE(eventually([&] { return create_status(service().api("wrong")) == 429; }));
  EXPECT_EQ(create_status(api()), 201);
}

}  // namespace
}  // namespace edgelink::test
