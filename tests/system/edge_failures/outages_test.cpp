#include "tests/harness/edge_stack.hpp"
#include "tests/harness/relay.hpp"

namespace edgelink::test {
namespace {

using testing::Each;
using Outages = EdgeTest;

constexpr const char* kRedisBreaker = R"(edgelink_backend_breaker_open{backend="redis"})";
constexpr const char* kRedisLookups = R"(edgelink_backend_lookups_total{backend="redis"})";
constexpr const char* kPrimaryLookups = R"(edgelink_backend_lookups_total{backend="primary"})";
constexpr const char* kPrimaryErrors = R"(edgelink_backend_errors_total{backend="primary"})";

TEST_F(Outages, AnEdgeStartsWithItsBackendsDownAndFindsThemLater) {
  add_link("a");
  add_link("b");
  postgres().stop();
  redis().stop();
  EXPECT_THAT(edge().get("/a"), IsOutage());
  EXPECT_THAT(edge().get("/unknown"), IsOutage());
  EXPECT_EQ(edge().metric("edgelink_zone_ready"), 0);

  postgres().start();
  EXPECT_TRUE(comes_to_serve_from(edge(), "a", "shm"));
  redis().start();
  ASSERT_TRUE(
      eventually([&] { return redis().command({"EXISTS", "edgelink:edges"}).integer == 1; }));
  EXPECT_THAT(edge().get("/b"), Redirects("b"));
  EXPECT_TRUE(
      eventually([&] { return redis().command({"EXISTS", redis_key_of("b")}).integer == 1; }));
}

TEST_F(Outages, ANewZoneServesRedisAsStaleAndKeepsNothing) {
  add_link("a");
  ASSERT_THAT(edge().get("/a"), Redirects("a"));
  ASSERT_TRUE(
      eventually([&] { return redis().command({"EXISTS", redis_key_of("a")}).integer == 1; }));
  edge().stop();
  postgres().stop();
  edge().start();
  for (int round = 0; round < 2; ++round) {
    const Response answer = edge().get("/a");
    EXPECT_THAT(answer, RedirectsFrom("stale", "a"));
    EXPECT_EQ(answer.header("Cache-Control"), "no-store");
  }
  EXPECT_EQ(edge().metric("edgelink_zone_entries"), 0);
}

TEST_F(Outages, LapsedLinksAreServedStaleButNeverALapsed404) {
  edge_options.server = R"(
      edgelink_cache_ttl 1ms;
      edgelink_cache_negative_ttl 1ms;
      edgelink_stale_if_error 1h;
      location /strict/ { edgelink; edgelink_cache_stale 0; })";
  add_link("a");
  ASSERT_THAT(edge().get("/a"), Redirects("a"));
  ASSERT_EQ(edge().get("/unknown").status, 404);
  postgres().kill();
  redis().kill();

  ASSERT_TRUE(comes_to_serve_from(edge(), "a", "stale"));
  const Response stale = edge().get("/a");
  EXPECT_THAT(stale, Redirects("a"));
  EXPECT_EQ(stale.header("Cache-Control"), "public, max-age=0, s-maxage=5");
  EXPECT_FALSE(stale.has_header("CDN-Cache-Control"));
  EXPECT_THAT(edge().get("/strict/a"), IsOutage());
  EXPECT_THAT(edge().get("/unknown"), IsOutage());
}

TEST_F(Outages, AnEdgeThatCannotReadTheLogShortensLifetimes) {
  add_link("a");
  ASSERT_THAT(edge().get("/a"), Redirects("a"));
  postgres().stop();
  const auto comes_to_send = [&](const std::string& cache_control) {
    return eventually([&] { return edge().get("/a").header("Cache-Control") == cache_control; });
  };
  EXPECT_TRUE(comes_to_send("public, max-age=0, s-maxage=5"));
  EXPECT_GT(edge().metric("edgelink_log_lag_seconds"), 5);
  EXPECT_THAT(edge().get("/a"), RedirectsFrom("shm", "a"));
  // Dozens of attempts by now, on two connections.
  EXPECT_LE(count_of(edge().error_log(), "PostgreSQL at"), 6);
  postgres().start();
  EXPECT_TRUE(comes_to_send("public, max-age=0, s-maxage=60"));
}

TEST_F(Outages, OnlyTheFirstRequestsWaitForAHungRedis) {
  Relay relay(redis().port());
  edge_options.redis = redis_url_for(relay.port());
  edge_options.http = "edgelink_redis_timeout 100ms;";
  const std::vector<std::string> codes = add_links("c", 40);
  ASSERT_TRUE(eventually([&, n = 0]() mutable {
    edge().get("/warm" + std::to_string(++n));
    return edge().metric(kRedisLookups) > 0;
  }));
  const double asked_before = edge().metric(kRedisLookups);
  relay.hold_replies();
  for (const std::string& code : codes) {
    ASSERT_THAT(edge().get("/" + code), RedirectsFrom("primary", code));
  }
  EXPECT_LE(edge().metric(kRedisLookups) - asked_before, 1);
  EXPECT_TRUE(eventually([&] { return edge().metric(kRedisBreaker) == 1; }));
  EXPECT_LE(relay.connections_open(), 2);
  EXPECT_LE(count_of(edge().error_log(), "timed out"), 3);

  relay.resume();
  EXPECT_TRUE(eventually([&] { return edge().metric(kRedisBreaker) == 0; }));
}

TEST_F(Outages, ALateReplyIsNeverTakenForTheNextCodes) {
  add_link("aaa");
  add_link("bbb");
  expect_all_redirect(edge(), {"aaa"});
  ASSERT_TRUE(
      eventually([&] { return redis().command({"EXISTS", redis_key_of("aaa")}).integer == 1; }));
  Relay relay(redis().port());
  const Edge second(connected(EdgeOptions{.redis = redis_url_for(relay.port()),
                                          .http = "edgelink_redis_timeout 300ms;",
                                          .location = "edgelink_cache_ttl 0;"}));
  ASSERT_TRUE(comes_to_serve_from(second, "aaa", "redis"));
  relay.hold_replies(target_of("aaa"));
  ASSERT_TRUE(eventually([&, asked = second.metric(kRedisLookups)] {
    EXPECT_THAT(second.get("/aaa"), RedirectsFrom("primary", "aaa"));
    return second.metric(kRedisLookups) > asked;
  }));
  relay.resume();
  EXPECT_THAT(second.get("/bbb"), Redirects("bbb"));
  EXPECT_THAT(second.get("/bbb"), Redirects("bbb"));
}

TEST_F(Outages, ARedisThatIsLoadingIsPassedOverUntilItIsDone) {
  redis_options.settings = "key-load-delay 3000\nloading-process-events-interval-bytes 1024\n";
  redis().command({"EVAL", "for i = 1, 500 do redis.call('SET', i, redis.sha1hex(i)) end", "0"});
  redis().save_snapshot();
  redis().stop();
  const std::vector<std::string> codes = add_links("c", 3);
  ASSERT_THAT(edge().get("/c0"), RedirectsFrom("primary", "c0"));
  redis().start();
  EXPECT_THAT(edge().get("/c1"), RedirectsFrom("primary", "c1"));
  ASSERT_TRUE(eventually([&] { return redis().command({"HLEN", "edgelink:edges"}).integer == 1; }));
  EXPECT_THAT(edge().get("/c2"), Redirects("c2"));
  EXPECT_GT(edge().metric(kRedisLookups), 0);
}

TEST_F(Outages, AFrozenPrimaryCostsOneDeadlineAndRecoveryOneLookupPerCode) {
  with_redis = false;
  edge_options.http = "edgelink_postgres_timeout 400ms; edgelink_timeout 900ms;";
  add_links("c", 2);
  ASSERT_TRUE(comes_to_serve_from(edge(), "c0", "shm"));
  postgres().freeze();
  EXPECT_THAT(edge().get_all(std::vector<std::string>(50, "/c1")), Each(IsOutage()));
  EXPECT_THAT(edge().get("/c0"), RedirectsFrom("shm", "c0"));
  ASSERT_TRUE(eventually(
      [&] { return edge().metric(R"(edgelink_backend_breaker_open{backend="primary"})") == 1; }));
  const double asked = edge().metric(kPrimaryLookups);
  EXPECT_THAT(edge().get_all(std::vector<std::string>(50, "/c1")), Each(IsOutage()));
  EXPECT_EQ(edge().metric(kPrimaryLookups), asked);

  const double errors = edge().metric(kPrimaryErrors);
  postgres().thaw();
  EXPECT_TRUE(eventually(
      [&] { return edge().get_all(std::vector<std::string>(50, "/c1")).back().status == 302; }));
  // On a busy machine a lookup can fail and be made again.
  EXPECT_LE(edge().metric(kPrimaryLookups) - asked, 3 + edge().metric(kPrimaryErrors) - errors);
}

TEST_F(Outages, ALocationsDeadlineEndsTheWaitButNotTheLookup) {
  edge_options.location = "edgelink_timeout 50ms;";
  add_link("a");
  ASSERT_TRUE(comes_to_answer(edge(), "warm", 404));
  {
    SqlSession blocker(postgres().conninfo());
    blocker.sql("BEGIN; LOCK TABLE links");
    EXPECT_THAT(edge().get("/a"), IsOutage());
  }
  EXPECT_TRUE(
      eventually([&] { return edge().metric(R"(edgelink_zone_entries{kind="link"})") == 1; }));
}

TEST_F(Outages, ADroppedConnectionFailsNoRequest) {
  const std::vector<std::string> codes = add_links("c", 2);
  ASSERT_THAT(edge().get("/c0"), Redirects("c0"));
  postgres().sql(
      "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
      "WHERE application_name = 'edgelink-edge'");
  redis().command({"CLIENT", "KILL", "TYPE", "normal"});
  EXPECT_THAT(edge().get("/c1"), Redirects("c1"));
}

TEST_F(Outages, SlowRowsAreAskedForInSmallerPortions) {
  with_redis = false;
  edge_options.http = "edgelink_postgres_timeout 200ms;";
  const std::vector<std::string> codes = add_links("c", 70);
  // Neither a first batch of links nor a first page of the log can arrive in time.
  postgres().sql(R"sql(
      ALTER VIEW edge_links RENAME TO quick_records;
      CREATE VIEW edge_links AS SELECT * FROM quick_records WHERE pg_sleep(0.005)::text = '';
      SELECT log_link_changes(array_agg('disable'::link_change_kind), array_agg(''::text),
                              array_agg('gone' || n)) FROM generate_series(1, 300) n;
      ALTER TABLE link_changes RENAME TO quick_changes;
      CREATE VIEW link_changes AS SELECT * FROM quick_changes WHERE pg_sleep(0.001)::text = '')sql");
  ASSERT_TRUE(eventually([&] { return edge().metric("edgelink_zone_ready") == 1; }));
  EXPECT_TRUE(eventually([&] {
    edge().get_all(paths_of(codes));
    return edge().metric("edgelink_zone_entries") == 70;
  }));
}

TEST_F(Outages, AnUnmigratedDatabaseIsNamedInTheLog) {
  postgres_options.migrated = false;
  EXPECT_THAT(edge().get("/a"), IsOutage());
  EXPECT_TRUE(comes_to_log(edge(), "run `edgelink migrate`"));
}

}  // namespace
}  // namespace edgelink::test
