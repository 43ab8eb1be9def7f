#include <map>
#include <set>

#include "tests/system/links/links_test.hpp"

namespace edgelink::test {
namespace {

using ConcurrentCreates = LinksTest;

std::vector<Request> numbered_creates(int count, bool keyed = false) {
  std::vector<Request> requests;
  for (int i = 0; i < count; ++i) {
    const std::string number = std::to_string(i);
    requests.push_back(create_request({{"url", kTarget + number}},
                                      keyed ? Headers{{"Idempotency-Key", number}} : Headers{}));
  }
  return requests;
}

std::map<int, int> count_statuses(const std::vector<Response>& responses) {
  std::map<int, int> counts;
  for (const Response& response : responses) {
    ++counts[response.status];
  }
  return counts;
}

// Both instances are given the same block of the counter, so they propose the same codes.
TEST_F(ConcurrentCreates, CollidingCodesAllEndAtTheirOwnTargets) {
  service_options.settings = kCounterSettings;
  Service second(connected(service_options));
  api().create(kTarget);
  postgres().sql("ALTER SEQUENCE code_counter RESTART");

  const std::vector<Response> responses = send_to_both(second, numbered_creates(25));
  std::set<std::string> codes;
  for (std::size_t i = 0; i < responses.size(); ++i) {
    ASSERT_EQ(responses[i].status, 201) << responses[i];
    codes.insert(code_of(responses[i]));
    EXPECT_EQ(edge().get("/" + code_of(responses[i])).location(), kTarget + std::to_string(i % 25));
  }
  EXPECT_EQ(codes.size(), 50U);
  EXPECT_GE(service().metric("edgelink_code_collisions_total") +
                second.metric("edgelink_code_collisions_total"),
            25);
}

TEST_F(ConcurrentCreates, MakeOneLinkPerAliasKeyOrReusedTargetAcrossInstances) {
  const PgBouncer pooler(postgres());
  Service second({.postgres = pooler.conninfo()});
  const auto race = [&](const Json& body, const Headers& headers = {}) {
    return send_to_both(second, std::vector<Request>(15, create_request(body, headers)));
  };
  using Counts = std::map<int, int>;
  EXPECT_EQ(count_statuses(race({{"url", kTarget + "a"}, {"alias", "one"}})),
            (Counts{{201, 1}, {409, 29}}));
  EXPECT_EQ(count_statuses(race({{"url", kTarget + "b"}, {"reuse", true}})),
            (Counts{{200, 29}, {201, 1}}));
  const std::vector<Response> retries = race({{"url", kTarget + "c"}}, {{"Idempotency-Key", "k"}});
  for (const Response& retry : retries) {
    EXPECT_EQ(retry.status, 201);
    EXPECT_EQ(retry.body, retries[0].body);
  }
  EXPECT_EQ(link_count(), 3);

  const ApiClient pooled = second.api(service().admin_key());
  EXPECT_EQ(pooled.del("/api/links/one").status, 204);
  EXPECT_EQ(pooled.get("/api/links?state=disabled").json()["links"].size(), 1U);
}

TEST_F(ConcurrentCreates, ShareTransactionsAndNeverFailOrHoldUpANeighbour) {
  service_options.settings = "postgres_timeout = '60s'";
  const ApiClient client = api();
  postgres().sql("ALTER TABLE links ADD CHECK (code <> 'breaks')");
  SqlSession importer(postgres().conninfo());
  importer.sql("BEGIN; INSERT INTO links (code, url) VALUES ('held', 'https://example.org/')");
  auto held = std::async(std::launch::async, [&] {
    return client.post("/api/links", {{"url", kTarget}, {"alias", "held"}});
  });
  wait_for_lock_waiters(1);

  // Commits are slow, so that requests pile up behind them.
  postgres().sql(R"(
    CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN PERFORM pg_sleep(0.1); RETURN NULL; END';
    CREATE TRIGGER linger AFTER INSERT ON link_changes EXECUTE FUNCTION linger())");
  std::vector<Request> requests = numbered_creates(60);
  requests[30] = create_request({{"url", kTarget}, {"alias", "breaks"}});
  const std::vector<Response> responses = client.request_all(requests);
  EXPECT_EQ(count_statuses(responses), (std::map<int, int>{{201, 59}, {500, 1}}));
  EXPECT_EQ(responses[30].status, 500);
  EXPECT_EQ(link_count(), 59);
  EXPECT_LT(postgres().number("SELECT count(DISTINCT xmin::text) FROM links"), 59);

  importer.sql("COMMIT");
  EXPECT_EQ(held.get().status, 409);
}

TEST_F(ConcurrentCreates, ThatWereUnderWayMeetTheirKeyAndDomainAsTheyAreAtTheCommit) {
  service_options.settings = "postgres_timeout = '60s'\nworkers = 16";
  ASSERT_EQ(service().cli({"domains", "add", "https://gone.example", "https://qr.example"}).status,
            0);
  const std::string leaked = service().add_key("ads");
  SqlSession blocker(postgres().conninfo());
  blocker.sql("BEGIN; LOCK links IN SHARE MODE");
  const auto start = [&](const ApiClient& client, Json body) {
    body["url"] = kTarget;
    return std::async(std::launch::async, [=] { return client.post("/api/links", body); });
  };
  auto revoked = start(service().api(leaked), {{"alias", "phish"}});
  auto gone = start(api(), {{"domain", "gone.example"}});
  auto folded = start(api(), {{"domain", "qr.example"}, {"alias", "Sale"}});
  wait_for_lock_waiters(3);
  EXPECT_EQ(api().del("/api/keys/" + leaked.substr(4, 10)).status, 204);
  EXPECT_EQ(api().del("/api/domains/gone.example").status, 204);
  EXPECT_EQ(api().patch("/api/domains/qr.example", {{"ignore_case", true}}).status, 200);
  blocker.sql("COMMIT");
  EXPECT_EQ(revoked.get().status, 401);
  EXPECT_TRUE(is_refusal(gone.get(), 400, "domain"));
  EXPECT_EQ(code_of(folded.get()), "sale");
  EXPECT_EQ(link_count(), 1);
}

TEST_F(ConcurrentCreates, NothingAcknowledgedIsLostToSigkill) {
  service_options.settings = "postgres_timeout = '60s'";
  const ApiClient client = api();
  const std::string disabled = client.create(kTarget + "disabled");
  const std::vector<Request> requests = numbered_creates(40, true);
  std::vector<Response> before = client.request_all({requests.begin(), requests.begin() + 20});
  ASSERT_EQ(client.del("/api/links/" + disabled).status, 204);

  // The rest are caught queued, or with their commit sent but not done.
  SqlSession blocker(postgres().conninfo());
  blocker.sql("BEGIN; LOCK link_changes IN SHARE MODE");
  auto caught = std::async(std::launch::async, [&] {
    return client.request_all({requests.begin() + 20, requests.end()});
  });
  wait_for_lock_waiters(1);
  service().kill();
  EXPECT_EQ(count_statuses(caught.get())[201], 0);
  blocker.sql("COMMIT");

  service().start();
  const std::vector<Response> after = client.request_all(requests);
  for (std::size_t i = 0; i < after.size(); ++i) {
    ASSERT_EQ(after[i].status, 201) << after[i];
    if (i < before.size()) {
      EXPECT_EQ(after[i].body, before[i].body);
    }
    EXPECT_EQ(postgres().value("SELECT url FROM links WHERE code = $1", {code_of(after[i])}),
              kTarget + std::to_string(i));
  }
  EXPECT_EQ(link_count(), 41);
  EXPECT_EQ(postgres().number("SELECT count(*) FROM link_changes WHERE kind = 'create'"), 41);
  EXPECT_EQ(client.get("/api/links/" + disabled).json()["state"], "disabled");
}

TEST_F(ConcurrentCreates, AreFinishedOnSigterm) {
  service_options.settings = "postgres_timeout = '60s'";
  const ApiClient client = api();
  SqlSession blocker(postgres().conninfo());
  client.create(kTarget);
  blocker.sql("BEGIN; LOCK links IN SHARE MODE");
  auto waiting =
      std::async(std::launch::async, [&] { return client.post("/api/links", {{"url", kTarget}}); });
  wait_until("the create to wait", [&] {
    return postgres().number(
               "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' "
               "AND query LIKE '%INSERT INTO links%'") > 0;
  });
  service().process().signal(SIGTERM);
  wait_until("the port to close", [&] { return !accepts_connections(service().port()); });
  blocker.sql("COMMIT");
  EXPECT_EQ(waiting.get().status, 201);
  EXPECT_EQ(service().process().wait().status, 0);
}

TEST_F(ConcurrentCreates, GiveUpWhileTheTableIsLocked) {
  const ApiClient client = api();
  service().options().settings = "postgres_timeout = '500ms'";
  service().restart();
  const auto creates = [&] { return client.post("/api/links", {{"url", kTarget}}).status == 201; };
  ASSERT_TRUE(eventually(creates));
  SqlSession blocker(postgres().conninfo());
  blocker.sql("BEGIN; LOCK links IN SHARE MODE");
  EXPECT_EQ(count_statuses(client.request_all(numbered_creates(100)))[503], 100);
  blocker.sql("COMMIT");
  EXPECT_TRUE(eventually(creates));
}

TEST_F(ConcurrentCreates, Get503WhilePostgresIsDownAndThenRecover) {
  const std::string code = api().create(kTarget);
  postgres().stop();
  for (const Response& response : api().request_all(numbered_creates(10))) {
    EXPECT_TRUE(is_refusal(response, 503));
    EXPECT_TRUE(response.has_header("Retry-After"));
  }
  EXPECT_EQ(api().get("/api/links/" + code).status, 503);
  EXPECT_EQ(api().del("/api/links/" + code).status, 503);
  postgres().start();
  EXPECT_TRUE(
      eventually([&] { return api().post("/api/links", {{"url", kTarget}}).status == 201; }));
  EXPECT_EQ(link_count(), 2);
}

}  // namespace
}  // namespace edgelink::test
