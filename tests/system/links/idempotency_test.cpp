#include "tests/system/links/links_test.hpp"

namespace edgelink::test {
namespace {

using Idempotency = LinksTest;

Headers keyed(const std::string& key) {
  return {{"Idempotency-Key", key}};
}

TEST_F(Idempotency, ARetryGetsTheFirstAnswer) {
  const Json body = {{"url", kTarget}, {"alias", "promo"}};
  const Response first = api().post("/api/links", body, keyed("order-1"));
  ASSERT_EQ(first.status, 201) << first;
  EXPECT_FALSE(first.has_header("Idempotent-Replayed"));

  const Response retry =
      api().request({.method = "POST",
                     .path = "/links",
                     .headers = keyed("\"order-1\""),
                     .body = R"({ "url": "https://example.com/", "alias": "promo" })"});
  EXPECT_EQ(retry.status, 201);
  EXPECT_EQ(retry.body, first.body);
  EXPECT_EQ(retry.header("Idempotent-Replayed"), "true");

  EXPECT_TRUE(is_refusal(api().post("/api/links", {{"url", kTarget}}, keyed("order-1")), 422,
                         "Idempotency-Key"));
  EXPECT_EQ(api_of("ads").post("/api/links", {{"url", kTarget}}, keyed("order-1")).status, 201);
  EXPECT_TRUE(is_refusal(api().post("/api/links", body, keyed("\"open")), 400, "Idempotency-Key"));
  EXPECT_EQ(link_count(), 2);

  // Bad input does not use a key up.
  EXPECT_EQ(api().post("/api/links", {{"url", "typo"}}, keyed("order-2")).status, 400);
  EXPECT_EQ(api().post("/api/links", {{"url", kTarget}}, keyed("order-2")).status, 201);

  const Json batch = {{"links", {{{"url", kTarget}}, {{"url", "typo"}}, body}}};
  const Response results = api().post("/api/links/batch", batch, keyed("order-3"));
  EXPECT_EQ(api().post("/api/links/batch", batch, keyed("order-3")).body, results.body);
  EXPECT_EQ(link_count(), 4);

  postgres().sql("UPDATE idempotency_keys SET expires_at = now()");
  const Response later = api().post("/api/links", {{"url", kTarget}}, keyed("order-1"));
  EXPECT_EQ(later.status, 201);
  EXPECT_EQ(api().post("/api/links", {{"url", kTarget}}, keyed("order-1")).body, later.body);
  EXPECT_EQ(link_count(), 5);
}

TEST_F(Idempotency, ARetryOfAGeneratedCodeMakesNoLinkAndLogsNoChange) {
  const Response first = api().post("/api/links", {{"url", kTarget}}, keyed("k"));
  ASSERT_EQ(first.status, 201) << first;
  const Response retry = api().post("/api/links", {{"url", kTarget}}, keyed("k"));
  EXPECT_EQ(retry.body, first.body);
  EXPECT_EQ(retry.header("Idempotent-Replayed"), "true");
  EXPECT_EQ(link_count(), 1);
  EXPECT_EQ(postgres().number("SELECT count(*) FROM link_changes WHERE kind = 'create'"), 1);
  EXPECT_EQ(service().metric("edgelink_link_writes_total"), 1);
}

TEST_F(Idempotency, ARetryShowsTheLinksAsTheyWereThoughNoTargetIsStoredForIt) {
  const ApiClient ads = api_of("ads");
  ads.create(kTarget + "old", {{"alias", "old"}, {"title", "One"}});
  ads.patch("/api/links/old", {{"title", "Two"}});
  const Json batch{{"links",
                    {{{"url", kTarget + "new"}, {"alias", "new"}, {"tags", {"a"}}},
                     {{"url", kTarget + "old"}, {"reuse", true}}}}};
  const Response first = ads.post("/api/links/batch", batch, keyed("k"));
  for (const std::string path : {"/api/links/new", "/api/links/old"}) {
    ASSERT_EQ(api().patch(path, {{"owner", "sales"}, {"title", "Three"}}).status, 200);
    ASSERT_EQ(api().patch(path, {{"url", kTarget + "theirs"}, {"tags", {"b"}}}).status, 200);
    ASSERT_EQ(api().del(path).status, 204);
  }
  EXPECT_EQ(ads.post("/api/links/batch", batch, keyed("k")).body, first.body);
  EXPECT_FALSE(contains(postgres().value("SELECT reply_body FROM idempotency_keys"), "example"));
}

TEST_F(Idempotency, ARetryIsAnsweredEvenIfItWouldNowBeRefused) {
  service_options.settings = "domains = ['https://go.example']";
  const Json body = {{"url", kTarget}, {"domain", "go.example"}};
  const ApiClient limited = service().api(service().add_key("ads", {"--rate", "1/365d"}));
  const Response first = limited.post("/api/links", body, keyed("a"));
  ASSERT_EQ(first.status, 201) << first;
  EXPECT_EQ(limited.post("/api/links", body, keyed("b")).status, 429);
  EXPECT_EQ(limited.post("/api/links", body, keyed("a")).body, first.body);

  service().options().settings = "";
  service().restart();
  EXPECT_EQ(limited.post("/api/links", body, keyed("b")).status, 400);
  EXPECT_EQ(limited.post("/api/links", body, keyed("a")).body, first.body);
}

TEST_F(Idempotency, AnswersAreStoredOnlyWithinTheRateLimit) {
  const ApiClient limited = service().api(service().add_key("ads", {"--rate", "1/365d"}));
  const Json batch = {{"links", Json::array({Json{{"url", "typo"}}})}};
  EXPECT_EQ(limited.post("/api/links/batch", batch, keyed("a")).status, 200);
  EXPECT_EQ(limited.post("/api/links/batch", batch, keyed("b")).status, 429);
  EXPECT_EQ(limited.post("/api/links/batch", batch, keyed("a")).status, 200);
  EXPECT_EQ(postgres().number("SELECT count(*) FROM idempotency_keys"), 1);
}

TEST_F(Idempotency, TheKeyAndTheLinkShareATransaction) {
  const auto create = [&] { return api().post("/api/links", {{"url", kTarget}}, keyed("k")); };
  const std::string log = tests_run_on_citus() ? "link_outbox" : "link_changes";
  for (const std::string& table : {std::string("idempotency_keys"), log}) {
    const char* fails = table == log ? "kind <> 'create'" : "reply_body IS NULL";
    postgres().sql("ALTER TABLE " + table + " ADD CONSTRAINT fails CHECK (" + fails + ")");
    EXPECT_EQ(create().status, 500);
    EXPECT_EQ(link_count(), 0);
    EXPECT_EQ(postgres().number("SELECT count(*) FROM idempotency_keys"), 0);
    postgres().sql("ALTER TABLE " + table + " DROP CONSTRAINT fails");
  }
  EXPECT_EQ(create().status, 201);
}

}  // namespace
}  // namespace edgelink::test
