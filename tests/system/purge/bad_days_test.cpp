// Clocks that jump, commands that are suspended, and edges that leave.

#include <array>
#include <atomic>

#include "common/redis_keys.hpp"
#include "tests/system/purge/mock_cdn.hpp"
#include "tests/system/purge/purge_fixture.hpp"

namespace edgelink::test {
namespace {

using ::testing::HasSubstr;

class PurgeBadDays : public PurgeTest {
 protected:
  // A clock that steps is the same as every stored time stepping the other way.
  void step_clock(const std::string& interval) {
    for (const Row& table : postgres().sql(R"(
        SELECT format('UPDATE %I SET %s', table_name, string_agg(
                        format('%1$I = timezone(''UTC'', timezone(''UTC'', %1$I) - %2$L::interval)',
                               column_name, $1::text), ', '))
        FROM information_schema.columns JOIN pg_tables ON tablename = table_name
        WHERE table_schema = 'public' AND data_type = 'timestamp with time zone'
        GROUP BY table_name)",
                                           {interval})) {
      postgres().sql(table[0]);
    }
  }

  std::int64_t rows_in(const std::string& table) {
    return postgres().number("SELECT count(*) FROM " + table);
  }
};

TEST_F(PurgeBadDays, NothingStaysInTheFutureAfterTheClockStepsBack) {
  MockCdn cdn("fastly");
  cdn.interrupt_with({.status = 429, .headers = {{"Retry-After", "1"}}});
  service_options.settings = "[purge]\ndelay = '0ms'\nrepeat_delay = '1h'\n" + cdn.settings();
  log_many("disable", "before", 1);
  service();
  wait_until("the first purge", [&] { return rows_in("purge_queue WHERE step = 2") == 1; });
  service().stop();
  postgres().sql(R"(
      UPDATE purge_queue SET due_at = now();
      UPDATE purge_cdns SET bucket_full_at = now() + interval '1 hour';
      UPDATE leases SET holder = 'killed', taken_at = now(), held_until = now())");
  log_many("disable", "during", 1);
  step_clock("-20 minutes");
  use_cdns(cdn.settings());
  service().options().settings = service_options.settings;

  service().start();
  log_many("disable", "after", 1);
  EXPECT_TRUE(eventually([&] {
    return cdn.purges_of("before1") == 2 && cdn.purges_of("during1") == 2 &&
           cdn.purges_of("after1") == 2;
  }));
  EXPECT_TRUE(eventually([&] {
    return redis().command({"EXISTS", redis_link_key({"", "after1"})}).integer == 1 &&
           rows_in("purge_cdns WHERE seen_at <= now()") == 1;
  }));
  EXPECT_EQ(rows_in("purge_queue WHERE logged_at > now()"), 0);
}

TEST_F(PurgeBadDays, NothingIsDroppedUntilAJumpAheadIsBelievedAndThenItShows) {
  const MockServer down([](const Request&) { return Response{.status = 503}; });
  const std::string kept =
      "[[cdn]]\nkind = 'webhook'\nname = 'kept'\nurl = '" + down.url("/") + "'\n";
  use_cdns(kept + replaced(kept, "kept", "removed"));
  log_many("alias", "alias", 3);
  service();
  wait_until("both queues", [&] { return rows_in("purge_queue") == 6; });
  service().stop();
  postgres().sql(R"(UPDATE purge_cdns SET retired = true WHERE name = 'removed';
                    INSERT INTO clock_watch VALUES (true, now(), now()) ON CONFLICT DO NOTHING;
                    INSERT INTO heard_edges VALUES ('cut-off', 0, now()))");
  step_clock("40 days");

  use_cdns(kept);
  service().options().settings = service_options.settings;
  service().start();
  wait_for_metric(R"(edgelink_purge_backlog{cdn="kept"})", 3);
  wait_for_metric(R"(edgelink_edges{state="silent"})", 1);
  EXPECT_EQ(rows_in("purge_queue"), 6);
  EXPECT_EQ(rows_in("heard_edges"), 1);

  postgres().sql("UPDATE clock_watch SET seen_at = now(), believed_at = now(), jumped_at = NULL");
  wait_until("the losses", [&] { return rows_in("losses") == 3; });
  EXPECT_EQ(rows_in("purge_queue"), 0);
  const std::string report = cli({"doctor"}).out;
  for (const auto& [kind, subject, words, count] :
       {std::array{"alias_purges", "kept", "new aliases waited too long", "3"},
        std::array{"cdn_purges", "removed", "forgot a CDN", "3"},
        std::array{"edges", "cut-off", "forgot a silent edge", "1"}}) {
    EXPECT_EQ(service().metric("edgelink_losses_total{kind=\"" + std::string(kind) + "\"}"),
              std::stod(count));
    EXPECT_THAT(service().log(), HasSubstr(words));
    EXPECT_THAT(report, ::testing::ContainsRegex("advice +losses +" + std::string(subject) + ": " +
                                                 words + "[^\n]*" + count + " in all"));
  }
}

TEST_F(PurgeBadDays, ACommandSuspendedWhileItPurgesHoldsUpNoTakedown) {
  std::atomic<bool> hangs = true;
  const MockServer cdn(
      [&](const Request&) { return Response{.status = hangs ? MockServer::kNeverAnswer : 200}; });
  with_redis = false;
  use_cdns("webhook = '" + cdn.url("/") + "'");
  ServiceOptions options = connected(service_options);
  options.serve = false;
  const Service machine(options);
  const auto command = machine.start_cli({"purge", "first"});
  wait_until("the command's call", [&] { return !cdn.requests().empty(); });
  command->freeze();
  hangs = false;

  const std::string code = api().create(kPurgedTarget);
  api().del("/api/links/" + code);
  EXPECT_TRUE(eventually([&] { return takedown(code)["cdns"][0]["state"] == "done"; }));
  wait_until_purged(1);
}

TEST_F(PurgeBadDays, AnEdgeThatQuitsHoldsUpNoTakedown) {
  const std::string code = api().create(kPurgedTarget);
  wait_until_cached(edge(), code);
  wait_until("it is remembered", [&] { return rows_in("heard_edges") == 1; });
  const Edge other(connected(EdgeOptions{.http = "edgelink_name other;"}));
  edge().stop();
  EXPECT_EQ(cli({"disable", code, "--wait", "--timeout", "50s"}).status, 0);
  EXPECT_TRUE(eventually([&] { return contains(service().log(), "an edge signed off"); }));
  EXPECT_EQ(rows_in("heard_edges WHERE name <> 'other'") + rows_in("losses"), 0);
  EXPECT_EQ(api().get("/api/edges").json()["edges"].size(), 1U);
}

}  // namespace
}  // namespace edgelink::test
