#include <chrono>
#include <filesystem>
#include <thread>

#include <regex>

#include "tests/harness/mock_server.hpp"
#include "tests/harness/stack.hpp"
#include "tools/process/host.hpp"

namespace edgelink::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class Doctor : public StackTest {
 protected:
  void SetUp() override {
    with_redis = false;
    postgres_options.settings = "fsync = on\n";
  }

  // A line for each finding, as "level check: finding". Checks what holds of every report.
  std::string report(Arguments arguments = {}) {
    arguments.insert(arguments.begin(), {"doctor", "--json"});
    const Outcome outcome = cli(arguments);
    const Json findings = Json::parse(outcome.out).at("findings");
    std::string lines;
    for (const Json& one : findings) {
      EXPECT_EQ(one["fix"].is_string(), one["level"] != "ok") << one;
      lines += one.value("level", "") + " " + one.value("check", "") + ": " +
               one.value("finding", "") + "\n";
    }
    EXPECT_EQ(outcome.status, contains("\n" + lines, "\nfault ") ? 1 : 0) << lines;
    return lines;
  }

  void set_in_postgres(const std::string& name, const std::string& value) {
    postgres().sql("ALTER SYSTEM SET " + name + " = '" + value + "'");
    postgres().sql("SELECT pg_reload_conf()");
    wait_until("PostgreSQL has reloaded",
               [&] { return postgres().value("SHOW " + name) == value; });
  }

  // The edge behind a proxy that changes its redirects.
  std::string report_through(const std::function<void(Response&)>& change) {
    const Edge& origin = edge();
    const MockServer proxy([&](const Request& request) {
      const Response answer = origin.get(request.path);
      Response passed{.status = answer.status, .headers = {{"Location", answer.location()}}};
      change(passed);
      return passed;
    });
    return report({proxy.url(), "--wait", "0s"});
  }
};

TEST_F(Doctor, FindsNothingWrongWithASoundDeployment) {
  with_redis = true;
  redis_options.settings = "maxmemory 64mb";
  const Json own = Json::parse(cli({"edges", "add", "fra", "--json"}).out);
  postgres().sql(
      "CREATE ROLE app LOGIN IN ROLE pg_read_all_stats; GRANT CREATE ON DATABASE edgelink TO app;"
      "GRANT ALL ON code_counter TO app;"
      "GRANT ALL ON ALL TABLES IN SCHEMA public TO app");
  const auto replica = postgres().make_replica();
  set_in_postgres("synchronous_standby_names", "ANY 1 (replica)");
  service_options.postgres = postgres().conninfo("app");
  edge_options.postgres = postgres().conninfo(own["postgres_user"]);
  edge_options.redis =
      replaced(redis().url(), "//", "//edgelink_edge_fra:" + own.value("redis_password", "") + "@");
  edge_options.http = "edgelink_known_codes 1m;";
  const std::string url = edge().url();
  service();

  std::string lines;
  EXPECT_TRUE(eventually([&] {
    lines = report({url + "/"});
    return !contains("\n" + lines, "\nfault ") && !contains(lines, "advice ");
  })) << lines;
  for (const char* check : {"settings", "postgres", "schema", "roles", "replication", "writes",
                            "redis", "edges", "purges", "losses"}) {
    EXPECT_THAT(lines, HasSubstr(std::string("ok ") + check));
  }
  EXPECT_THAT(lines, HasSubstr("known codes is 0% full"));
  EXPECT_THAT(lines, AllOf(HasSubstr("A new link gets 302"), HasSubstr("it got 410")));
  EXPECT_EQ(postgres().number("SELECT count(*) FROM links WHERE expires_at IS NULL"), 0);
}

TEST_F(Doctor, SaysWhenAFilterOfKnownCodesIsTooSmall) {
  with_redis = true;
  edge_options.http = "edgelink_known_codes 4k;";
  postgres().sql("INSERT INTO links (code) SELECT generate_series(1, 4000)");
  edge();
  EXPECT_TRUE(eventually([&] { return contains(report(), "of 2978. Ever more guessed codes"); }));
}

TEST_F(Doctor, AdviceAloneIsASuccess) {
  service_options.base_url = "http://s.example";
  ASSERT_EQ(edge().get("/unknown").status, 404);
  EXPECT_THAT(report(),
              AllOf(HasSubstr("not https"), HasSubstr("a superuser"),
                    HasSubstr("which can change links"), HasSubstr("no read-only role"),
                    HasSubstr("no replica"), HasSubstr("advice redis"), Not(HasSubstr("fault "))));
  EXPECT_THAT(cli({"doctor"}).out,
              AllOf(HasSubstr("Fix: Run `edgelink migrate --edge-role"), HasSubstr("Faults: 0.")));
}

TEST_F(Doctor, ReportsBadSettingsAndExposedSecrets) {
  const TempDir directory;
  const std::string file =
      directory.write("a.toml", "postgres = '" + postgres().conninfo() + " password=hunter2'");
  const auto output = [&](std::filesystem::perms mode, const Environment& environment) {
    std::filesystem::permissions(file, mode);
    return run({program_path(), "doctor", "--config", file}, {.environment = environment}).out;
  };
  EXPECT_THAT(output(std::filesystem::perms{0644}, {}),
              AllOf(HasSubstr("anyone may read it"), Not(HasSubstr("hunter2"))));
  EXPECT_THAT(output(std::filesystem::perms{0640}, {}), Not(HasSubstr("anyone may read it")));
  EXPECT_THAT(output(std::filesystem::perms{0640}, {{"EDGELINK_LISTEN", "8081"}}),
              HasSubstr("FAULT   settings     EDGELINK_LISTEN must be"));
  EXPECT_THAT(output(std::filesystem::perms{0640}, {{"EDGELINK_CORS_ORIGINS", "*"}}),
              HasSubstr("FAULT   settings     EDGELINK_CORS_ORIGINS must list origins"));
  EXPECT_THAT(output(std::filesystem::perms{0640}, {{"EDGELINK_LISTEN", "0.0.0.0:8081"}}),
              HasSubstr("listens on 0.0.0.0:8081 without a proxy"));
  EXPECT_THAT(output(std::filesystem::perms{0640},
                     {{"EDGELINK_LISTEN", "0.0.0.0:8081"}, {"EDGELINK_TRUSTED_PROXIES", "::1"}}),
              Not(HasSubstr("without a proxy")));
}

TEST_F(Doctor, ShowsWhatABlocklistLoses) {
  const TempDir directory;
  service_options.settings =
      "abuse.blocklists = ['" +
      directory.write("list", "bad.example\n||ads.example^$script\nhttp://[\n") + "']";
  EXPECT_EQ(service().metric("edgelink_blocklist_skipped_lines"), 2);
  EXPECT_THAT(report(), HasSubstr("has lines that block nothing: 1 in all"));
  EXPECT_THAT(cli({"blocklist", "show", directory.path("list")}).err, HasSubstr("first: line 3"));
}

TEST_F(Doctor, SaysWhenItWasGivenNoSettings) {
  const TempDir no_server;
  const auto output = [&](const std::string& variable, const std::string& value) {
    return run({program_path(), "doctor"}, {.environment = {{variable, value}}}).out;
  };
  EXPECT_THAT(output("PGHOST", no_server.path()), HasSubstr("No settings file was named"));
  EXPECT_THAT(output("EDGELINK_POSTGRES", "host=" + no_server.path()),
              AllOf(HasSubstr("FAULT   postgres"), Not(HasSubstr("No settings file"))));
}

TEST_F(Doctor, ReportsTheDatabasesFaults) {
  postgres_options.migrated = false;
  postgres().sql("CREATE ROLE reader LOGIN");
  EXPECT_THAT(report(), HasSubstr("fault schema: Migration 0001"));
  ASSERT_EQ(cli({"migrate"}).status, 0);

  postgres().sql("GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader");
  set_in_postgres("synchronous_commit", "off");
  service_options.postgres = postgres().conninfo("reader");
  EXPECT_THAT(report(),
              AllOf(HasSubstr("click_backlog"), HasSubstr("fault postgres: Commits do not wait"),
                    HasSubstr("fault roles: Role reader cannot read and write api_keys")));
  postgres().stop();
  EXPECT_THAT(report(), AllOf(HasSubstr("fault postgres: PostgreSQL is unavailable"),
                              HasSubstr("advice redis")));
  service_options.redis = redis().url();
  EXPECT_THAT(report(), AllOf(HasSubstr("has no memory limit"), Not(HasSubstr("fault redis"))));
}

TEST_F(Doctor, ReportsAnOddServerAndALaterSchema) {
  // A connection to 127.0.0.2 comes from 127.0.0.1, as if from another machine.
  postgres_options.settings += "listen_addresses = '127.0.0.1, 127.0.0.2'\n";
  postgres().sql(
      "INSERT INTO schema_migrations (version, name) VALUES (9999, 'later');"
      "CREATE FUNCTION clock_timestamp() RETURNS timestamptz RETURN now() + interval '1 hour';"
      "ALTER DATABASE edgelink SET search_path = public, pg_catalog");
  EXPECT_THAT(report(), AllOf(HasSubstr("advice postgres: The primary's clock"),
                              HasSubstr("fault schema: It is newer"), Not(HasSubstr("without TLS")),
                              Not(HasSubstr("encoding"))));
  postgres().sql(
      "DROP FUNCTION public.clock_timestamp;"
      "UPDATE pg_database SET encoding = pg_char_to_encoding('LATIN1')");
  service_options.postgres = postgres().conninfo() + " host=127.0.0.2";
  EXPECT_THAT(report(), AllOf(HasSubstr("fault postgres: The database's encoding, LATIN1"),
                              HasSubstr("advice postgres: The connection crosses a network"),
                              Not(HasSubstr("clock"))));
}

TEST_F(Doctor, FindsWhatTheSchemaLacksAndItsRepairsWork) {
  postgres().sql("CREATE INDEX an_operators_own ON links (title)");
  postgres().sql("DROP INDEX links_by_owner");
  postgres().sql(R"(
      ALTER TABLE domains DROP CONSTRAINT domains_pkey CASCADE;
      UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'links_expiring'::regclass)");
  const Json findings = Json::parse(cli({"doctor", "--json"}).out)["findings"];
  std::string found;
  for (const Json& one : findings) {
    if (one["level"] != "fault") continue;
    found += one.value("finding", "") + "\n";
    const std::string fix = one["fix"];
    run_ok({find_postgres_program("psql"), "-X", "--set=ON_ERROR_STOP=1", postgres().conninfo()},
           {.input = fix.substr(fix.find("psql:") + 5)});
  }
  EXPECT_THAT(lines_of(found),
              ::testing::UnorderedElementsAre(HasSubstr("primary key domains_pkey of domains"),
                                              HasSubstr("constraint domain_aliases_domain_fkey"),
                                              HasSubstr("index links_by_owner"),
                                              HasSubstr("index links_expiring")));
  EXPECT_THAT(report(), HasSubstr("ok schema"));
  EXPECT_EQ(postgres().number("SELECT count(*) FROM pg_namespace WHERE nspname ~ 'edgelink'"), 0);

  postgres().sql(R"(
      DROP TABLE heard_edges; DROP FUNCTION link_log_needed_after; DELETE FROM recheck_progress;
      ALTER TABLE blocks DROP sweep_at; ALTER TABLE api_keys ALTER rate TYPE varchar(3))");
  const std::string lines = report();
  EXPECT_THAT(lines,
              AllOf(HasSubstr("table heard_edges"), HasSubstr("function link_log_needed_after()"),
                    HasSubstr("row of recheck_progress"), HasSubstr("column blocks.sweep_at"),
                    HasSubstr("column api_keys.rate (text)")));
  EXPECT_EQ(count_of(lines, "fault schema"), 5U) << lines;
}

TEST_F(Doctor, GoesOnPastOldSamplesOfTargets) {
  if (tests_run_on_citus()) GTEST_SKIP() << "Citus refuses SET STATISTICS on links";
  postgres().insert_link("a", "https://example.com/a");
  postgres().insert_link("b", "https://example.com/b");
  postgres().sql(
      "ALTER TABLE links ALTER url SET STATISTICS 10; ANALYZE links;"
      "ALTER TABLE links ALTER url SET STATISTICS 0");
  EXPECT_THAT(report(), AllOf(HasSubstr("fault samples: PostgreSQL keeps old samples of links.url"),
                              HasSubstr(" writes: "), HasSubstr(" service: ")));
}

TEST_F(Doctor, NamesWhoHoldsUpWritesAndWhatRefusesThem) {
  SqlSession holder(postgres().conninfo() + " application_name=psql");
  const std::string pid = holder.value("SELECT pg_backend_pid()");
  holder.sql("BEGIN; SELECT FROM link_log_state FOR UPDATE");
  EXPECT_THAT(report(), ::testing::ContainsRegex("fault writes: .* session " + pid +
                                                 " .psql, .* the change log's lock"));
  holder.sql("ROLLBACK; ALTER DATABASE edgelink SET default_transaction_isolation = serializable");
  EXPECT_THAT(report(), ::testing::ContainsRegex("fault writes: .*read committed"));
}

TEST_F(Doctor, AdvisesWhenConnectionsRunShort) {
  postgres_options.settings += "max_connections = 6\n";
  const SqlSession first(postgres().conninfo());
  const SqlSession second(postgres().conninfo());
  EXPECT_THAT(report(), HasSubstr("of its 3 connections are in use"));
}

TEST_F(Doctor, TheCanaryNamesItsDomainToAnEdgesOwnAddress) {
  service_options.settings = "domains = ['https://go.example']";
  edge_options.server = "if ($host != go.example) { return 421; } edgelink_domain go.example;";
  EXPECT_THAT(report({edge().url(), "--domain", "go.example", "--wait", "1m"}),
              AllOf(HasSubstr("it got 410"), Not(HasSubstr("fault "))));
}

TEST_F(Doctor, ReportsEdgesThatCannotRead) {
  postgres().sql("CREATE ROLE blind LOGIN");
  const SqlSession edge(postgres().conninfo("blind") + " application_name=edgelink-edge");
  EXPECT_THAT(report(), HasSubstr("fault roles: Edges connect as blind, which cannot read"));
}

TEST_F(Doctor, TellsAsynchronousReplicationFromStalled) {
  postgres().sql("CREATE ROLE app LOGIN; GRANT ALL ON ALL TABLES IN SCHEMA public TO app");
  const auto replica = postgres().make_replica();
  EXPECT_THAT(report(), HasSubstr("advice replication: Replication is not synchronous"));
  set_in_postgres("synchronous_standby_names", "ANY 2 (replica, other)");
  EXPECT_THAT(report(), HasSubstr("fault replication: Writes hang"));
  set_in_postgres("synchronous_standby_names", "replica");
  service_options.postgres = postgres().conninfo("app");
  EXPECT_THAT(report(), HasSubstr("advice replication: It is meant to be synchronous"));
}

TEST_F(Doctor, ReportsRedisAndItsEvictionPolicy) {
  with_redis = true;
  EXPECT_THAT(report(), AllOf(HasSubstr("no memory limit"), HasSubstr("advice edges: No edge")));
  redis().command({"CONFIG", "SET", "maxmemory", "64mb", "maxmemory-policy", "allkeys-lru"});
  EXPECT_THAT(report(), ::testing::ContainsRegex("fault redis: .* evicts by allkeys-lru"));
  redis().command({"CONFIG", "SET", "maxmemory-policy", "noeviction"});
  EXPECT_THAT(report(), ::testing::ContainsRegex("fault redis: .* never evicts"));
  redis().command({"ACL", "SETUSER", "default", "-info"});
  EXPECT_THAT(report(), ::testing::ContainsRegex("advice redis: .* will not show its eviction"));
  redis().stop();
  EXPECT_THAT(report(), AllOf(HasSubstr("fault redis"), HasSubstr("ok schema")));
}

TEST_F(Doctor, ReportsEdgesLagAndClocks) {
  with_redis = true;
  const std::int64_t id = postgres().number("SELECT database_id FROM link_log_head");
  const Redis& heartbeats = redis();
  const auto beat = [&](const std::string& name, std::int64_t skew_ms, const Json& changes) {
    const auto now =
        std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
    Json heartbeat{{"version", 1},      {"name", name},
                   {"database_id", id}, {"log_seq", 0},
                   {"log_lag_ms", 0},   {"time_ms", now + skew_ms},
                   {"ready", true},     {"counters", Json::object()}};
    heartbeat.update(changes);
    heartbeats.command({"HSET", "edgelink:edges", name, heartbeat.dump()});
  };
  beat("dead", -600'000, Json::object());
  const std::jthread edges([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
      beat("fast", 15'000, Json::object());
      beat("later", 0, {{"version", 2}});
      beat("lagging", 0, {{"log_lag_ms", 9000}});
      beat("lost", 0, {{"database_id", id + 1}});
      beat("new", 0, {{"ready", false}});
      beat("slow", -90'000, Json::object());
    }
  });
  const auto expected =
      AllOf(HasSubstr("fault edges: Edge dead has sent no heartbeat"),
            ::testing::ContainsRegex("advice edges: Edge fast's clock is 1. s ahead"),
            HasSubstr("advice edges: Edge later sends heartbeats of another version"),
            HasSubstr("fault edges: Edge lagging is 9 s behind"),
            HasSubstr("fault edges: Edge lost reads another database"),
            HasSubstr("fault edges: Edge new has not loaded"),
            ::testing::ContainsRegex("fault edges: Edge slow's clock is 9. s behind"));
  std::string lines;
  EXPECT_TRUE(eventually([&] { return ::testing::Value(lines = report(), expected); })) << lines;
}

TEST_F(Doctor, ReportsACdnThatRefusesItsCredentials) {
  const MockServer cdn([](const Request&) { return Response{.status = 401}; });
  service_options.settings =
      "[[cdn]]\nkind = 'fastly'\nid = 'a'\ntoken = 'b'\nurl = '" + cdn.url() + "'";
  api().del("/api/links/" + api().create("https://example.com/"));
  EXPECT_TRUE(eventually([&] { return contains(report(), "fault purges: CDN fastly refuses"); }));
}

TEST_F(Doctor, ReportsACdnForAnUnknownDomain) {
  service_options.settings =
      "[[cdn]]\nkind = 'webhook'\ndomains = ['s.example', 'og.example']\nurl = '" +
      loopback_url(free_port()) + "'";
  const std::string lines = report();
  EXPECT_THAT(lines, HasSubstr("fault purges: CDN webhook is purged for og.example"));
  EXPECT_EQ(count_of(lines, "fault "), 1U) << lines;
}

TEST_F(Doctor, TellsAFailedPurgeFromAStuckOne) {
  const MockServer cdn([](const Request&) { return Response{.status = 500}; });
  service_options.settings =
      "[[cdn]]\nkind = 'fastly'\nid = 'a'\ntoken = 'b'\nurl = '" + cdn.url() + "'";
  api().del("/api/links/" + api().create("https://example.com/"));
  EXPECT_TRUE(eventually(
      [&] { return contains(report(), "advice purges: The last call to CDN fastly failed"); }));
  postgres().sql("UPDATE purge_queue SET logged_at = now() - interval '3 minutes'");
  EXPECT_THAT(report(), HasSubstr("fault purges: CDN fastly has had a purge waiting"));
}

TEST_F(Doctor, TheCanaryShowsWhatAProxyBreaks) {
  const auto caching = [](const std::string& value) {
    return [value](Response& response) { response.headers.emplace_back("Cache-Control", value); };
  };
  EXPECT_THAT(report_through([](Response&) {}),
              HasSubstr("fault canary: The redirect has no Cache"));
  EXPECT_THAT(report_through(caching("public, max-age=14400")),
              AllOf(HasSubstr("outlasts the link's expiry"),
                    HasSubstr("advice canary: A 404 may be cached")));
  EXPECT_THAT(report_through(caching("max-age=30")), HasSubstr("advice canary: Browsers may keep"));
  EXPECT_THAT(report_through([](Response& response) {
                response.headers = {{"Location", replaced(response.location(), "%2F", "/")}};
              }),
              HasSubstr("fault canary: It leads to"));
  EXPECT_THAT(
      report_through([](Response& response) {
        response.headers = {
            {"Location", std::regex_replace(response.location(), std::regex("&visitor=\\w+"), "")}};
      }),
      HasSubstr("fault canary: The query is lost"));
  EXPECT_THAT(report_through([](Response& response) { response.status = 302; }),
              AllOf(HasSubstr("An unknown code gets 302"), HasSubstr("it still gets 302")));
  EXPECT_THAT(report_through([](Response& response) { response.status = 404; }),
              HasSubstr("gets 404, not a redirect"));
  EXPECT_THAT(report_through(
                  [](Response& response) { response.headers.emplace_back("Set-Cookie", "a=b"); }),
              HasSubstr("advice canary: The redirect sets a cookie"));
  EXPECT_THAT(report({loopback_url(free_port())}), HasSubstr("fault canary"));
  EXPECT_EQ(cli({"doctor", "s.example"}).status, 2);
}

}  // namespace
}  // namespace edgelink::test
