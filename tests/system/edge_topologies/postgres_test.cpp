#include "tests/harness/edge_stack.hpp"
#include "tests/harness/relay.hpp"

namespace edgelink::test {
namespace {

// On both of a worker's connections, the one for lookups and the one for the change log.
bool comes_to_be_probed(Postgres& server) {
  return eventually([&] {
    return server.number(
               "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'edgelink-edge' "
               "AND state = 'idle' AND query LIKE '%link_log_head%'") == 2;
  });
}

class PostgresTopology : public EdgeTest {
 protected:
  PostgresTopology() { with_redis = false; }

  std::unique_ptr<Postgres> add_replica(const std::string& name) {
    std::unique_ptr<Postgres> replica = postgres().make_replica(name);
    edge_options.http += "edgelink_postgres_replica \"" + replica->conninfo() + "\";";
    return replica;
  }

  void list_as_replica_of_another_database(Postgres& stranger) {
    stranger.sql("UPDATE link_log_state SET database_id = database_id + 1");
    stranger.insert_link("b", target_of("strange"));
    edge_options.http = "edgelink_postgres_replica \"" + stranger.conninfo() + "\";";
  }
};

TEST_F(PostgresTopology, ReadsSpreadOverTheHealthyReplicas) {
  if (tests_run_on_citus()) GTEST_SKIP() << "a coordinator's replica holds no links of its own";
  edge_options.location = "edgelink_cache_ttl 0;";
  add_link("a");
  const auto first = add_replica("first");
  const auto second = add_replica("second");
  ASSERT_TRUE(comes_to_serve_from(edge(), "a", "replica"));
  for (Postgres* replica : {first.get(), second.get()}) {
    EXPECT_TRUE(eventually([&] {
      EXPECT_THAT(edge().get("/a"), RedirectsFrom("replica", "a"));
      return replica->number(
                 "SELECT idx_tup_fetch FROM pg_stat_user_tables WHERE relname = 'links'") > 0;
    }));
  }
  first->kill();
  for (int i = 0; i < 10; ++i) {
    EXPECT_THAT(edge().get("/a"), Redirects("a"));
  }
  EXPECT_THAT(edge().get("/a"), RedirectsFrom("replica", "a"));
  second->kill();
  EXPECT_THAT(edge().get("/a"), RedirectsFrom("primary", "a"));
}

TEST_F(PostgresTopology, ALaggingReplicaNeitherHidesNorRevivesALink) {
  if (tests_run_on_citus()) GTEST_SKIP() << "a coordinator's replica holds no links of its own";
  edge_options.location = "edgelink_cache_ttl 0;";
  add_link("old");
  const auto replica = add_replica("lagging");
  ASSERT_TRUE(comes_to_serve_from(edge(), "old", "replica"));
  replica->pause_replay();
  add_link("new");
  postgres().disable_link("old");
  await_log(edge());
  EXPECT_THAT(edge().get("/new"), RedirectsFrom("primary", "new"));
  EXPECT_EQ(edge().get("/old").status, 410);
  EXPECT_EQ(edge().get("/unknown").source(), "primary");

  postgres().kill();
  EXPECT_EQ(edge().get("/old").status, 410);
  EXPECT_THAT(edge().get("/never-asked"), IsOutage());
}

TEST_F(PostgresTopology, APromotedReplicaIsFoundWithoutAReload) {
  add_link("a");
  const auto replica = add_replica("standby");
  ASSERT_THAT(edge().get("/a"), Redirects("a"));
  replica->catch_up_with(postgres());
  postgres().kill();
  EXPECT_THAT(edge().get("/unknown"), IsOutage());

  replica->promote();
  EXPECT_TRUE(comes_to_answer(edge(), "unknown", 404));
  EXPECT_THAT(edge().get("/a"), RedirectsFrom("shm", "a"));
  replica->disable_link("a");
  EXPECT_TRUE(comes_to_answer(edge(), "a", 410));

  // The old primary comes back, unaware.
  replica->insert_link("after", target_of("after"));
  postgres().start();
  ASSERT_TRUE(comes_to_be_probed(postgres()));
  ASSERT_TRUE(
      comes_to_log(edge(), std::to_string(postgres().port()) + " (change log) answers again"));
  EXPECT_THAT(edge().get("/after"), Redirects("after"));
  EXPECT_EQ(edge().get("/a").status, 410);

  // It is not believed even when the new one falls silent. The two are compared as a poll begins,
  // if the new one has replied in a later millisecond: by the third poll, it surely has.
  replica->disable_link("after");
  ASSERT_TRUE(comes_to_answer(edge(), "after", 410));
  for (const char* code : {"poll1", "poll2", "poll3"}) {
    const double applied = edge().metric("edgelink_log_changes_applied_total");
    replica->insert_link(code, target_of(code));
    ASSERT_TRUE(
        eventually([&] { return edge().metric("edgelink_log_changes_applied_total") > applied; }));
  }
  replica->stop();
  ASSERT_TRUE(eventually([&] { return edge().metric("edgelink_log_lag_seconds") > 0.5; }));
  EXPECT_EQ(edge().get("/a").status, 410);
  EXPECT_EQ(edge().metric("edgelink_zone_resets_total"), 0);
}

TEST_F(PostgresTopology, ANewEdgeBelievesAPromotedReplicaWhenThePrimaryIsSilent) {
  add_link("a");
  const auto replica = add_replica("standby");
  replica->catch_up_with(postgres());
  replica->promote();
  Relay primary(postgres().port());
  primary.hold_everything();
  edge_options.postgres = conninfo_for(primary.port());
  edge_options.http += "edgelink_postgres_timeout 200ms;";
  EXPECT_TRUE(comes_to_serve_from(edge(), "a", "shm"));
  EXPECT_TRUE(comes_to_answer(edge(), "unknown", 404));
}

TEST_F(PostgresTopology, ARevocationWakesTheEdgeOnWhicheverServerIsThePrimary) {
  add_link("a");
  const auto replica = add_replica("standby");
  edge_options.http += "edgelink_poll_interval 2s;";
  // At one change for each poll, these would take longer than anything is waited for.
  const auto follows_many_changes = [&](Postgres& primary) {
    int changes = 0;
    return eventually([&] {
      while (changes < 40 && edge().get("/a").status == (changes % 2 == 0 ? 302 : 410)) {
        changes++ % 2 == 0 ? primary.disable_link("a") : primary.restore_link("a");
      }
      return changes == 40;
    });
  };
  EXPECT_TRUE(follows_many_changes(postgres()));
  replica->catch_up_with(postgres());
  postgres().kill();
  replica->promote();
  EXPECT_TRUE(follows_many_changes(*replica));
}

TEST_F(PostgresTopology, AProxyThatLeadsToAStandbyIsTriedAgain) {
  add_link("a");
  const auto standby = postgres().make_replica();
  Relay proxy(standby->port());
  edge_options.postgres = conninfo_for(proxy.port());
  ASSERT_TRUE(comes_to_answer(edge(), "a", 302));
  EXPECT_TRUE(comes_to_log(edge(), "it is not the primary"));
  proxy.point_to(postgres().port());
  EXPECT_TRUE(comes_to_answer(edge(), "unknown", 404));
}

TEST_F(PostgresTopology, ALongSnapshotLeavesNoDeadHeadsToRead) {
  add_link("first");  // a server's first change records its gap in that row
  SqlSession backup(postgres().conninfo());
  backup.sql("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM links");
  const std::string version = postgres().value("SELECT ctid FROM link_log_state");
  const std::int64_t seq = postgres().insert_link("a", target_of("a"));
  EXPECT_EQ(postgres().number("SELECT seq FROM link_log_head"), seq);
  EXPECT_EQ(postgres().value("SELECT ctid FROM link_log_state"), version);
}

TEST_F(PostgresTopology, AFailoverThatLosesCommitsEmptiesTheZoneAndDistrustsRedis) {
  if (tests_run_on_citus()) GTEST_SKIP() << "a coordinator's replica holds no links of its own";
  with_redis = true;
  add_link("kept");
  const auto replica = postgres().make_replica();
  replica->catch_up_with(postgres());
  replica->stop();
  edge_options.postgres = "dbname=edgelink user=edgelink host=127.0.0.1,127.0.0.1 port=" +
                          std::to_string(postgres().port()) + ',' + std::to_string(replica->port());
  add_link("lost");
  expect_all_redirect(edge(), {"kept", "lost"});
  ASSERT_TRUE(eventually([&] {
    return redis().command({"EXISTS", redis_key_of("kept"), redis_key_of("lost")}).integer == 2;
  }));

  postgres().kill();
  replica->start();
  replica->promote();
  EXPECT_TRUE(comes_to_answer(edge(), "lost", 404));
  EXPECT_THAT(edge().get("/kept"), Redirects("kept"));
  EXPECT_TRUE(comes_to_log(edge(), "the primary lacks changes"));
}

TEST_F(PostgresTopology, AStrangerListedAsAReplicaIsNeverBelieved) {
  Postgres stranger;
  list_as_replica_of_another_database(stranger);
  add_links("a", 1);
  add_link("b");

  // Not even when it is the first to answer a new edge.
  Relay primary(postgres().port());
  primary.hold_replies();
  edge_options.postgres = conninfo_for(primary.port());
  edge();
  ASSERT_TRUE(comes_to_be_probed(stranger));
  primary.resume();
  EXPECT_THAT(edge().get("/a0"), Redirects("a0"));
  await_log(edge());
  EXPECT_EQ(edge().metric("edgelink_zone_resets_total"), 0);
  EXPECT_THAT(edge().get("/a0"), Redirects("a0"));

  postgres().kill();
  EXPECT_THAT(edge().get("/b"), IsOutage());
  EXPECT_THAT(edge().get("/a0"), Redirects("a0"));
}

TEST_F(PostgresTopology, AStrangerBelievedWhileThePrimaryWasDownGivesWayToIt) {
  Postgres stranger;
  list_as_replica_of_another_database(stranger);
  add_link("a");
  add_link("b");
  Relay primary(postgres().port());
  primary.cut();
  // After the replica's directive, whose place must not decide it.
  edge_options.http += "edgelink_postgres \"" + conninfo_for(primary.port()) + "\";";
  ASSERT_TRUE(comes_to_answer(edge(), "b", 302));

  primary.resume();
  ASSERT_TRUE(comes_to_log(edge(), "this is another database"));
  EXPECT_TRUE(comes_to_answer(edge(), "a", 302));
  EXPECT_THAT(edge().get("/b"), Redirects("b"));
}

TEST_F(PostgresTopology, PgBouncerInTransactionModeWorks) {
  const PgBouncer pooler(postgres(), "default_pool_size = 1\n");
  edge_options.postgres = pooler.conninfo();
  edge_options.workers = 2;
  expect_all_redirect(edge(), add_links("c", 100));
  postgres().disable_link("c1");
  EXPECT_TRUE(comes_to_answer(edge(), "c1", 410));
  EXPECT_EQ(edge().metric("edgelink_backend_errors_total"), 0);
  EXPECT_EQ(SqlSession(pooler.conninfo()).value("SELECT pg_listening_channels()"), "");
  EXPECT_EQ(SqlSession(pooler.conninfo()).value("SHOW enable_seqscan"), "on");
}

TEST_F(PostgresTopology, AReadOnlyRoleWithAPasswordFileWorksOverVerifiedTls) {
  postgres_options.tls = localhost_certificate();
  postgres_options.hba =
      "hostssl all edge 127.0.0.1/32 scram-sha-256\nhost all edge 127.0.0.1/32 reject\n";
  ASSERT_EQ(cli({"migrate", "--edge-role", "edge"}).status, 0);
  postgres().sql("ALTER ROLE edge PASSWORD 'hunter 2'");
  const std::vector<std::string> codes = add_links("c", 300);
  postgres().sql("UPDATE links SET url = url || '#' || repeat('x', 7000) WHERE code = 'c0'");
  const TempDir secrets;
  const auto directive = [&](const std::string& conninfo, const std::string& password) {
    return "edgelink_postgres \"" + conninfo + "\" password_file=" + secrets.write("p", password) +
           ";";
  };

  edge_options.http = directive(postgres().tls_conninfo("edge"), "hunter 2\n");
  expect_all_redirect(edge(), {codes.begin() + 1, codes.end()});
  EXPECT_EQ(edge().get("/c0").location().size(), target_of("c0").size() + 7001);

  edge().options().http = directive(postgres().tls_conninfo("edge"), "hunter 3");
  ASSERT_TRUE(edge().reload());
  EXPECT_THAT(edge().get("/cold"), IsOutage());
  EXPECT_TRUE(comes_to_log(edge(), "password authentication failed"));

  const CertificateAuthority stranger;
  edge().options().http =
      directive(postgres().tls_conninfo("edge") + " sslrootcert=" + stranger.ca_file(), "hunter 2");
  ASSERT_TRUE(edge().reload());
  EXPECT_THAT(edge().get("/cold"), IsOutage());
  EXPECT_TRUE(comes_to_log(edge(), "certificate verify failed"));
  EXPECT_FALSE(contains(edge().error_log(), "hunter"));
}

}  // namespace
}  // namespace edgelink::test
