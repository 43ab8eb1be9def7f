#include <atomic>
#include <map>
#include <mutex>
#include <thread>

#include "tests/harness/stack.hpp"

namespace edgelink::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class ServiceDatabase : public StackTest {
 protected:
  void SetUp() override { with_redis = false; }

  Response create() { return api().post("/api/links", {{"url", "https://example.com/"}}); }

  bool creates_again() {
    return eventually([&] { return create().status == 201; });
  }

  std::vector<Response> create_many(std::size_t count) {
    return api().request_all(std::vector<Request>(
        count, {.method = "POST", .path = "/links", .body = R"({"url":"https://example.com/"})"}));
  }

  void expect_unavailable() {
    for (const Response& response : create_many(40)) {
      ASSERT_EQ(response.status, 503) << response;
      EXPECT_EQ(response.header("Retry-After"), "1");
      EXPECT_THAT(response.body, Not(HasSubstr("127.0.0.1")));
    }
    EXPECT_EQ(api().get("/readyz").status, 503);
    EXPECT_EQ(api().get("/healthz").status, 200);
  }
};

TEST_F(ServiceDatabase, DownIsA503AndRecoveryNeedsNoRestart) {
  ASSERT_EQ(create().status, 201);
  postgres().stop();
  expect_unavailable();
  EXPECT_LT(count_of(service().log(), "backend unavailable"), 40U);
  EXPECT_GT(service().metric("edgelink_service_postgres_failures_total"), 0);

  service().restart();
  expect_unavailable();
  postgres().start();
  EXPECT_TRUE(creates_again());
  EXPECT_EQ(api().get("/readyz").status, 200);
}

TEST_F(ServiceDatabase, FrozenIsA503Too) {
  service_options.postgres = postgres().conninfo();  // with the usual time to connect
  service_options.settings = "postgres_timeout = '1s'";
  ASSERT_TRUE(creates_again());
  postgres().freeze();
  expect_unavailable();
  postgres().thaw();
  EXPECT_TRUE(creates_again());
}

TEST_F(ServiceDatabase, FindsAPromotedReplicaPastASilentPrimary) {
  const auto replica = postgres().make_replica();
  postgres().sql("ALTER SYSTEM SET synchronous_standby_names = 'replica'");
  postgres().sql("SELECT pg_reload_conf()");
  wait_until("replication is synchronous", [&] {
    return postgres().value("SELECT sync_state FROM pg_stat_replication") == "sync";
  });
  service_options.settings = "postgres_timeout = '1s'";
  service_options.postgres = postgres().conninfo() +
                             " host=127.0.0.1,127.0.0.1 port=" + std::to_string(postgres().port()) +
                             "," + std::to_string(replica->port());
  ASSERT_TRUE(creates_again());
  const std::int64_t acknowledged = postgres().number("SELECT count(*) FROM links");

  postgres().freeze();
  EXPECT_EQ(create().status, 503);
  replica->promote();
  EXPECT_TRUE(creates_again());
  EXPECT_GT(replica->number("SELECT count(*) FROM links"), acknowledged);
  postgres().thaw();
}

TEST_F(ServiceDatabase, LeavesAServerThatStopsTakingWrites) {
  Postgres second;
  service_options.postgres = postgres().conninfo() +
                             " host=127.0.0.1,127.0.0.1 port=" + std::to_string(postgres().port()) +
                             "," + std::to_string(second.port());
  ASSERT_EQ(create().status, 201);
  const Row key = postgres().sql("SELECT id, hash FROM api_keys").at(0);
  second.sql("INSERT INTO api_keys (id, hash, owner, rate) VALUES ($1, $2, 'admin', 'unlimited')",
             key);

  postgres().sql("ALTER SYSTEM SET default_transaction_read_only = on");
  postgres().sql("SELECT pg_reload_conf()");
  EXPECT_TRUE(eventually([&] {
    EXPECT_THAT(create().status, ::testing::AnyOf(201, 503));
    return second.number("SELECT count(*) FROM links") > 0;
  }));
}

TEST_F(ServiceDatabase, VerifiesTls) {
  postgres_options.tls = localhost_certificate();
  service_options.postgres = postgres().tls_conninfo();
  ASSERT_EQ(create().status, 201);
  EXPECT_EQ(
      postgres().value("SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)"
                       " WHERE application_name = 'edgelink'"),
      "t");

  const auto refusal = [&](const std::string& more) {
    service().options().postgres = postgres().tls_conninfo() + more;
    return service().cli({"keys", "list"}).err;
  };
  const CertificateAuthority stranger;
  EXPECT_THAT(refusal(" sslrootcert=" + stranger.ca_file()),
              HasSubstr("certificate verify failed"));
  EXPECT_THAT(refusal(" host=db.example hostaddr=127.0.0.1"),
              HasSubstr("does not match host name"));
}

TEST_F(ServiceDatabase, WorksThroughPgBouncer) {
  postgres_options = {.migrated = false,
                      .settings = "timezone = 'Asia/Kathmandu'\ndatestyle = 'German'"};
  const PgBouncer bouncer(postgres());
  Service pooled({.postgres = bouncer.conninfo(), .serve = false});
  ASSERT_EQ(pooled.cli({"migrate"}).status, 0);
  pooled.start();

  const Json body{{"url", "https://example.com/"}, {"expires_at", "2999-01-02T03:04:05Z"}};
  const ApiClient client = pooled.api();
  std::vector<Request> reads;
  for (const Response& created : client.request_all(
           std::vector<Request>(50, {.method = "POST", .path = "/links", .body = body.dump()}))) {
    ASSERT_EQ(created.status, 201) << created;
    reads.push_back({.path = "/links/" + created.json()["code"].get<std::string>()});
  }
  for (const Response& read : client.request_all(reads)) {
    EXPECT_EQ(read.json()["expires_at"], body["expires_at"]) << read;
  }
  EXPECT_EQ(client.del(reads[0].path).status, 204);
  EXPECT_EQ(pooled.metric("edgelink_job_failures_total"), 0);
  EXPECT_EQ(SqlSession(bouncer.conninfo()).value("SHOW client_connection_check_interval"), "0");
}

TEST_F(ServiceDatabase, LosesNoAcknowledgedWriteToKillNine) {
  const Headers headers{{"Authorization", "Bearer " + service().admin_key()},
                        {"Content-Type", "application/json"}};
  const std::string origin = service().url();
  std::mutex mutex;
  std::map<std::string, std::string> acknowledged;
  std::atomic<int> next{0};
  const auto create_until_cut_off = [&] {
    while (next < 5000) {
      const std::string url = "https://example.com/" + std::to_string(next++);
      const Response response = fetch(origin, {.method = "POST",
                                               .path = "/links",
                                               .headers = headers,
                                               .body = Json{{"url", url}}.dump()});
      if (response.status == 0) return;
      const std::lock_guard lock(mutex);
      if (response.status == 201) acknowledged[response.json()["code"]] = url;
    }
  };
  {
    std::vector<std::jthread> clients(8);
    for (std::jthread& client : clients) {
      client = std::jthread(create_until_cut_off);
    }
    EXPECT_TRUE(eventually([&] { return next > 200; }));
    service().kill();
  }
  ASSERT_GT(acknowledged.size(), 100U);
  for (const auto& [code, url] : acknowledged) {
    ASSERT_EQ(
        postgres().value(
            "SELECT url FROM links JOIN link_changes USING (domain, code) WHERE code = $1", {code}),
        url);
  }
}

}  // namespace
}  // namespace edgelink::test
