#include <atomic>

#include "common/redis_keys.hpp"
#include "create-service/base/time.hpp"
#include "tests/harness/relay.hpp"
#include "tests/system/purge/mock_cdn.hpp"
#include "tests/system/purge/purge_fixture.hpp"

namespace edgelink::test {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

class Takedowns : public PurgeTest {
 protected:
  void leave_heartbeat(const std::string& name, std::int64_t database_id,
                       std::int64_t time_ms = 1000) {
    const Json heartbeat{{"version", 1},
                         {"database_id", database_id},
                         {"log_seq", 0},
                         {"log_lag_ms", 0},
                         {"time_ms", time_ms},
                         {"ready", true},
                         {"counters", Json::object()}};
    redis().command({"HSET", std::string(kHeartbeatsKey), name, heartbeat.dump()});
  }

  std::int64_t database_id() { return postgres().number("SELECT database_id FROM link_log_head"); }
};

TEST_F(Takedowns, AreCompleteOnlyWhenEveryEdgeAndCdnHasConfirmed) {
  MockCdn cdn("cloudfront");
  cdn.completes = false;
  use_cdns(cdn.settings());
  Relay relay(postgres().port());
  const Edge near(connected(EdgeOptions{.http = "edgelink_name near;"}));
  const Edge far(
      connected(EdgeOptions{.postgres = conninfo_for(relay.port()), .http = "edgelink_name far;"}));
  const std::string code = api().create(kPurgedTarget);
  wait_until_cached(far, code);
  wait_until("both heartbeats", [&] { return takedown(code)["edges"].size() == 2; });

  relay.hold_everything();
  const auto command =
      service().start_cli({"disable", code, "--reason", "phishing", "--wait", "--json"});
  Json state;
  ASSERT_TRUE(eventually([&] {
    state = takedown(code);
    return state["edges"][1]["state"] == "done" && state["cdns"][0]["state"] == "confirming";
  })) << state;
  EXPECT_EQ(near.get("/" + code).status, 410);
  EXPECT_EQ(state["edges"][0]["name"], "far");
  EXPECT_NE(state["edges"][0]["state"], "done");
  EXPECT_EQ(state["complete"], false);

  cdn.completes = true;
  ASSERT_TRUE(eventually([&] { return takedown(code)["cdns"][0]["state"] == "done"; }));
  EXPECT_EQ(takedown(code)["complete"], false);
  EXPECT_TRUE(command->running());
  relay.resume();
  const Outcome outcome = command->wait();
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(far.get("/" + code).status, 410);
  state = Json::parse(outcome.out);
  EXPECT_EQ(state["complete"], true);
  EXPECT_EQ(state["database"]["disabled_reason"], "phishing");
  EXPECT_THAT(state["database"]["disabled_by"].get<std::string>(), ::testing::StartsWith("cli:"));
}

TEST_F(Takedowns, WorkFromTheCommandLineWithoutTheService) {
  const MockCdn cdn("fastly");
  use_cdns(cdn.settings());
  postgres().insert_link("promo", kPurgedTarget);
  edge();
  const Outcome outcome = cli({"disable", "promo", "--reason", "spam", "--wait"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, ContainsRegex("database +disabled +by cli:.*: spam\nredis +done"));
  EXPECT_THAT(outcome.out, ContainsRegex("cdn fastly +done"));
  EXPECT_EQ(cdn.purges_of("promo"), 2U);
  EXPECT_EQ(cli({"disable", "promo", "--wait"}).status, 0);
  EXPECT_EQ(cli({"disable", "missing"}).status, 1);

  EXPECT_EQ(cli({"purge", "one", "two/é"}).status, 0);
  EXPECT_GE(cdn.purges_of("one"), 1U);
  EXPECT_GE(cdn.purges_of("two/é"), 1U);
  EXPECT_EQ(cli({"purge", "https://s.example/four"}).status, 0);
  EXPECT_GE(cdn.purges_of("four"), 1U);
  EXPECT_EQ(cli({"purge", "three", "not a code"}).status, 2);
  EXPECT_EQ(postgres().number("SELECT count(*) FROM link_changes WHERE code = 'three'"), 0);
}

TEST_F(Takedowns, CommandsLeaveAPurgeToTheServiceAtFirst) {
  const std::string conninfo = postgres().conninfo();
  std::atomic<bool> waited = false;
  const MockServer hook([&](const Request&) {
    waited = !SqlSession(conninfo)
                  .sql("SELECT 1 FROM purge_queue WHERE due_at < now() - interval '500ms'")
                  .empty();
    return Response{.status = 200};
  });
  with_redis = false;
  service_options.settings =
      "[purge]\ndelay = '0ms'\nrepeat_delay = '1h'\nwebhook = '" + hook.url("/") + "'";
  EXPECT_EQ(cli({"purge", "promo"}).status, 0);
  EXPECT_TRUE(waited);
}

TEST_F(Takedowns, CommandsFailWhenALayerDoesNotConfirm) {
  postgres().insert_link("promo", kPurgedTarget);
  EXPECT_THAT(cli({"purge", "promo"}).err, HasSubstr("no CDN is configured"));

  const MockCdn cdn("bunny");
  use_cdns(cdn.settings("a-wrong-secret"));
  Outcome outcome = cli({"purge", "promo", "--timeout", "100ms", "--json"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(Json::parse(outcome.out)["cdns"][0]["state"], "pending");

  redis().stop();
  outcome = cli({"disable", "promo", "--wait", "--timeout", "100ms"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, ContainsRegex("redis +unreachable .*Connection refused"));
  EXPECT_THAT(outcome.err, HasSubstr("the link is disabled, but not every layer"));
}

TEST_F(Takedowns, OwnersSeeTheirOwnWithoutInternalAddresses) {
  const std::string node = "127.0.0.1:" + std::to_string(free_port());
  use_cdns("[[cdn]]\nkind = 'varnish'\nnodes = ['http://" + node + "']");
  with_redis = false;
  const ApiClient owner = service().api(service().add_key("owner"));
  const std::string code = owner.create(kPurgedTarget);
  owner.del("/api/links/" + code);
  wait_until("the failure", [&] { return takedown(code)["cdns"][0]["error"].is_string(); });
  EXPECT_EQ(takedown(code)["cdns"][0]["name"], "varnish@" + node);

  const Response response = owner.get("/links/" + code + "/takedown");
  EXPECT_EQ(response.json()["redis"]["state"], "not_configured");
  EXPECT_EQ(response.json()["cdns"][0]["state"], "pending");
  EXPECT_FALSE(contains(response.body, "127.0.0.1")) << response;
  EXPECT_EQ(owner.get("/api/links/" + api().create(kPurgedTarget) + "/takedown").status, 404);
  EXPECT_EQ(owner.get("/api/edges").status, 403);
  EXPECT_EQ(owner.del("/api/edges/any").status, 403);
  EXPECT_EQ(owner.get("/api/purges").status, 403);
}

TEST_F(Takedowns, OwnersSeeEdgesByNumber) {
  service_options.settings = "forget_edges_after = '36000d'";
  leave_heartbeat("fra-1.internal", database_id());
  leave_heartbeat("fra-2.internal", database_id());
  const ApiClient owner = service().api(service().add_key("owner"));
  const std::string code = owner.create(kPurgedTarget);
  owner.del("/api/links/" + code);
  EXPECT_EQ(takedown(code)["edges"][1]["name"], "fra-2.internal");

  const Response response = owner.get("/api/links/" + code + "/takedown");
  EXPECT_EQ(response.json()["edges"][1]["name"], "2");
  EXPECT_EQ(response.json()["edges"][1]["state"], "silent");
  EXPECT_FALSE(contains(response.body, ".internal")) << response;
}

TEST_F(Takedowns, ASilentEdgeHoldsThemUpWhileItCouldRedirectOrUntilItIsForgotten) {
  service_options.settings = "forget_edges_after = '10s'";
  log_many("disable", "bad", 1);
  leave_heartbeat("of-another-database", database_id() + 1);
  postgres().sql(
      R"(INSERT INTO heard_edges VALUES ('gone', 0, now() - interval '1 day', 25 * 3600000),
                                                   ('lapsed', 0, now() - interval '1 day', 23 * 3600000))");
  wait_until("one to be forgotten", [&] { return contains(service().log(), "lapsed"); });
  const Json state = takedown("bad1");
  ASSERT_EQ(state["edges"].size(), 1U);
  EXPECT_EQ(state["edges"][0]["state"], "silent");
  EXPECT_EQ(state["complete"], false);
  EXPECT_THAT(state["reason"].get<std::string>(), HasSubstr("an edge is silent"));
  EXPECT_EQ(api().del("/api/edges/gone").status, 204);
  EXPECT_EQ(api().del("/api/edges/gone").status, 404);
  EXPECT_EQ(api().del("/api/edges/%FF").status / 100, 4);
  EXPECT_THAT(takedown("bad1")["reason"].get<std::string>(), HasSubstr("no edge has been seen"));
  edge();
  EXPECT_TRUE(eventually([&] { return takedown("bad1")["complete"] == true; }));
}

TEST_F(Takedowns, ACutOffEdgeHoldsThemUpAfterRedisLosesItsHeartbeat) {
  use_cdns("");
  // Before the edge starts, or it would drop the cached link when it polled the creation.
  const std::string code = api().create(kPurgedTarget);
  Relay to_postgres(postgres().port());
  Relay to_redis(redis().port());
  const Edge far(connected(EdgeOptions{.postgres = conninfo_for(to_postgres.port()),
                                       .redis = redis_url_for(to_redis.port()),
                                       .http = "edgelink_name far;"}));
  wait_until_cached(far, code);
  wait_until("it is remembered",
             [&] { return postgres().number("SELECT count(*) FROM heard_edges") == 1; });
  service().stop();
  to_postgres.cut();
  to_redis.cut();
  redis().restart();
  ASSERT_EQ(redis().command({"EXISTS", std::string(kHeartbeatsKey)}).integer, 0);
  service().start();

  ASSERT_EQ(api().del("/api/links/" + code).status, 204);
  ASSERT_EQ(far.get("/" + code).status, 302);
  Json state = takedown(code);
  EXPECT_EQ(state["edges"][0]["state"], "silent") << state;
  EXPECT_EQ(state["complete"], false);
  EXPECT_EQ(api().get("/api/edges").json()["edges"][0]["redirects_for_ms"], 25 * 3'600'000);
  EXPECT_EQ(api().del("/api/edges/far").status, 204);
  EXPECT_EQ(takedown(code)["edges"], Json::array());
}

TEST_F(Takedowns, AnEdgeSaysHowLongItsReplicasCouldKeepItRedirecting) {
  const auto hours_with = [&](const std::string& name, const std::string& directives) {
    const Edge far(connected(EdgeOptions{.http = "edgelink_name " + name + "; " + directives}));
    std::int64_t hours = 0;
    wait_until("its heartbeat", [&] {
      const Json listed = api().get("/api/edges").json();
      for (const Json& edge : listed["edges"]) {
        if (edge["name"] == name) hours = edge["redirects_for_ms"].get<std::int64_t>() / 3'600'000;
      }
      return hours > 0;
    });
    return hours;
  };
  EXPECT_EQ(hours_with("a", "edgelink_redis_replica " + redis().url() + ";"), 6 * 24 + 25);
  EXPECT_EQ(hours_with("b", "edgelink_postgres_replica '" + postgres().conninfo() + "';"),
            3650 * 24);
}

TEST_F(Takedowns, AreNeverCompleteWithoutRedis) {
  with_redis = false;
  postgres().insert_link("promo", kPurgedTarget);
  const Outcome outcome = cli({"disable", "promo", "--wait", "--timeout", "1h"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, ContainsRegex("proof +incomplete +no edge can be seen without Redis"));
  EXPECT_THAT(outcome.err, ContainsRegex("the link is disabled, but .* without Redis"));
}

TEST_F(Takedowns, NeedAPurgerOnceAnEdgeNamesACdn) {
  postgres().insert_link("promo", kPurgedTarget);
  edge_options.http = "edgelink_cdn fastly;";
  edge();
  const Outcome outcome = cli({"disable", "promo", "--wait", "--timeout", "1h"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("edgelink_cdn fastly, but no purger is set"));
  EXPECT_THAT(cli({"doctor"}).out, ContainsRegex("FAULT +edges .*fastly, but no CDN is purged"));

  const MockCdn cdn("fastly");
  use_cdns(cdn.settings());
  EXPECT_EQ(cli({"disable", "promo", "--wait"}).status, 0);
  EXPECT_EQ(cdn.purges_of("promo"), 2U);
}

TEST_F(Takedowns, AnEdgeThatBelievesItselfCurrentIsComparedWithTheRealHead) {
  service_options.settings = "forget_edges_after = '36000d'";
  log_many("disable", "bad", 1);
  postgres().sql("UPDATE link_changes SET logged_at = now() - interval '1 hour'");
  const auto beat = [&] { leave_heartbeat("retired", database_id(), unix_ms(current_time())); };
  EXPECT_TRUE(eventually([&] {
    beat();
    return service().metric("edgelink_edges_behind_seconds") >= 3600;
  }));
  EXPECT_GE(api().get("/api/edges").json()["edges"][0]["behind_ms"], 3'600'000);
  EXPECT_TRUE(eventually([&] {
    beat();
    return contains(cli({"doctor"}).out, "s behind this database without knowing it");
  }));
}

TEST_F(Takedowns, AreConfirmedByCloudFrontWhileAliasesKeepItBusy) {
  const MockCdn cdn("cloudfront");
  use_cdns(cdn.settings() + "batch = 1\nrate = 'unlimited'");
  log_many("alias", "alias", 5000);
  log_many("disable", "bad", 1);
  EXPECT_TRUE(eventually([&] { return takedown("bad1")["cdns"][0]["state"] == "done"; }));
  EXPECT_LT(cdn.calls().size(), 5000U);
}

TEST_F(Takedowns, EdgesAreListedAndTheLongSilentAreForgotten) {
  leave_heartbeat("gone", database_id());
  edge_options.http = "edgelink_name alive; edgelink_preload on;";
  postgres().insert_link("promo", kPurgedTarget);
  wait_until_cached(edge(), "promo");
  Json edges;
  ASSERT_TRUE(eventually([&] {
    edges = api().get("/api/edges").json()["edges"];
    return edges.size() == 1 && edges[0]["clock_skew_ms"].is_number() &&
           edges[0]["counters"]["hits"] > 0 && edges[0]["state"] == "ready" &&
           edges[0]["preload"]["status"] == "complete";
  })) << edges;
  EXPECT_EQ(edges[0]["name"], "alive");
  EXPECT_GT(edges[0]["hit_rate"], 0);
  EXPECT_EQ(edges[0]["preload"]["share"], 1);
  EXPECT_GT(edges[0]["preload"]["zone_bytes_for_all"], 0);
  postgres().sql(
      "INSERT INTO link_counts (owner, domain, tag, links) VALUES ('', '', 'a', 1000000)");
  EXPECT_LT(api().get("/api/edges").json()["edges"][0]["preload"]["zone_bytes_for_all"], 1'000'000)
      << "a tag adds no link";
  EXPECT_THAT(cli({"doctor"}).out, HasSubstr("Edge alive holds 100% of the links."));
  EXPECT_LE(edges[0]["clock_skew_ms"], 0) << "they share a clock";
  wait_for_metric(R"(edgelink_edges{state="beating"})", 1);
  redis().stop();
  EXPECT_EQ(api().get("/api/edges").status, 503);
  EXPECT_THAT(api().get("/api/edges").body, HasSubstr("Redis is unavailable"));
}

}  // namespace
}  // namespace edgelink::test
