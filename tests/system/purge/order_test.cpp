// Which purges go first, and which may wait or be dropped.

#include "common/purge_tag.hpp"
#include "tests/harness/mock_server.hpp"
#include "tests/system/purge/mock_cdn.hpp"
#include "tests/system/purge/purge_fixture.hpp"

namespace edgelink::test {
namespace {

using PurgeOrder = PurgeTest;
using ::testing::Contains;

TEST_F(PurgeOrder, TheOperatorsTakedownsGoFirstAndThenOwnersInTurn) {
  MockCdn cdn("cloudflare");
  use_cdns(cdn.settings() + "batch = 1\nrate = 'unlimited'");
  service_options.settings = replaced(service_options.settings, "'20ms'", "'0ms'");
  const auto change = [&](const char* kind, const std::string& actor, int count) {
    const std::string prefix = actor + kind;
    postgres().sql(
        "INSERT INTO link_history (domain, code, action, actor) "
        "SELECT '', $1 || n, $2::link_change_kind, $3 FROM generate_series(1, $4::int) n",
        {prefix, kind, actor, std::to_string(count)});
    log_many(kind, prefix, count);
  };
  log_many("alias", "alias", 1);
  change("disable", "ann", 20);
  change("restore", "bob", 1);
  change("disable", "blocklist", 1);
  postgres().sql("UPDATE links SET disabled_by_admin = code ~ '^blocklist'");
  service();
  wait_until_purged(1);

  const auto places_of = [calls = cdn.calls()](const char* code) {
    std::vector<std::size_t> places;
    for (std::size_t place = 0; place < calls.size(); ++place) {
      if (calls[place][0] == purge_tag_text({"", code})) places.push_back(place);
    }
    return places;
  };
  using ::testing::ElementsAre;
  EXPECT_THAT(places_of("blocklistdisable1"), ElementsAre(0, 1));
  EXPECT_THAT(places_of("bobrestore1"), ElementsAre(::testing::Le(3), ::testing::Le(5)));
  EXPECT_THAT(places_of("alias1"), ElementsAre(44, 45));
}

TEST_F(PurgeOrder, AnErasureIsOneOfTheOperatorsTakedowns) {
  MockCdn cdn("cloudflare");
  service_options.settings = "[purge]\nrepeat_delay = '1h'\n" + cdn.settings();
  const std::string code = api().create(kPurgedTarget);
  ASSERT_EQ(api().post("/api/links/" + code + "/erase").status, 200);
  EXPECT_TRUE(eventually([&] {
    return postgres().value("SELECT min(priority) FROM purge_queue WHERE code = $1", {code}) == "0";
  }));
}

TEST_F(PurgeOrder, ADisableOvertakesAliasesAndFindsTokensLeftForIt) {
  const MockCdn cdn("cloudflare");
  use_cdns(cdn.settings() + "batch = 10\nrate = '8/24h'");
  log_many("alias", "alias", 100);
  log_many("disable", "early", 1);
  service();
  wait_until("half of the tokens to go", [&] { return cdn.calls().size() >= 4; });
  EXPECT_THAT(cdn.calls()[0], Contains(purge_tag_text({"", "early1"})));
  wait_until("its second pass", [&] { return cdn.purges_of("early1") == 2; });
  log_many("disable", "late", 1);
  EXPECT_TRUE(eventually([&] { return cdn.purges_of("late1") == 2; }));
  EXPECT_GE(api().get("/api/purges").json()["cdns"][0]["waiting"], 30);
}

TEST_F(PurgeOrder, OnlyAliasesAreDroppedFromTheQueueAndOnlyOldOnes) {
  const MockServer down([](const Request&) { return Response{.status = 503}; });
  use_cdns("webhook = '" + down.url("/") + "'");
  log_many("alias", "old", 3);
  log_many("alias", "young", 1);
  log_many("disable", "bad", 1);
  log_many("restore", "restored", 1);
  postgres().sql(R"(
      UPDATE link_changes SET logged_at = now() - interval '61 minutes' WHERE code <> 'young1')");
  wait_until("the warning", [&] { return contains(service().log(), "dropped from the queue"); });
  EXPECT_EQ(postgres().value("SELECT string_agg(code, ' ' ORDER BY code) FROM purge_queue"),
            "bad1 restored1 young1");
}

TEST_F(PurgeOrder, ALinkThatIsAlwaysRefusedStaysQueuedAndBlocksNoOther) {
  MockCdn cdn("webhook");
  cdn.always_refuse("bad1");
  use_cdns(cdn.settings());
  log_many("disable", "bad", 4);
  log_many("alias", "alias", 1);
  service();
  for (const char* code : {"bad2", "bad3", "bad4", "alias1"}) {
    EXPECT_TRUE(eventually([&] { return cdn.purges_of(code) == 2; })) << code;
  }
  EXPECT_EQ(takedown("bad1")["cdns"][0]["state"], "pending");
}

}  // namespace
}  // namespace edgelink::test
