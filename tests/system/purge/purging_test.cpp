#include <chrono>
#include <deque>
#include <mutex>
#include <set>
#include <utility>

#include "common/purge_tag.hpp"
#include "tests/harness/mock_server.hpp"
#include "tests/system/purge/mock_cdn.hpp"
#include "tests/system/purge/purge_fixture.hpp"

namespace edgelink::test {
namespace {

using Purging = PurgeTest;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

std::deque<MockCdn> one_of_each_vendor() {
  std::deque<MockCdn> cdns;
  for (const char* kind : {"cloudflare", "fastly", "cloudfront", "webhook", "bunny"}) {
    cdns.emplace_back(kind);
  }
  return cdns;
}

std::string settings_for(const std::deque<MockCdn>& cdns, const std::string& secret) {
  std::string text;
  for (const MockCdn& cdn : cdns) {
    text += cdn.settings(secret) + "rate = 'unlimited'\n";
  }
  return text;
}

TEST_F(Purging, BatchesKeepWithinEachVendorsLimit) {
  auto cdns = one_of_each_vendor();
  cdns.pop_back();  // Bunny, which takes one tag a call, would be slow.
  use_cdns(settings_for(cdns, MockCdn::kSecret));
  const auto codes = log_many("disable", "bad", 260);
  service();
  wait_until_purged(4);
  for (const MockCdn& cdn : cdns) {
    EXPECT_EQ(cdn.refusals(), 0U) << cdn.settings();
    for (const std::string& code : {codes.front(), codes[150], codes.back()}) {
      EXPECT_EQ(cdn.purges_of(code), 2U) << cdn.settings();
    }
  }
  wait_for_metric("edgelink_purged_tags_total", 4 * 2 * 260);
}

TEST_F(Purging, ABadCredentialIsLoudAndLosesNothing) {
  const auto cdns = one_of_each_vendor();
  use_cdns(settings_for(cdns, "a-wrong-secret"));
  log_many("disable", "bad", 3);
  wait_for_metric("edgelink_purge_bad_credentials", 5);
  EXPECT_EQ(service().metric("edgelink_purge_backlog"), 5 * 3);
  EXPECT_GT(service().metric(R"(edgelink_purge_oldest_age_seconds{cdn="bunny"})"), 0);
  EXPECT_GE(service().metric(R"(edgelink_purge_failures_total{cause="credentials"})"), 5);
  const Json fastly = api().get("/api/purges").json()["cdns"][3];
  EXPECT_EQ(fastly["waiting"], 3);
  EXPECT_EQ(fastly["failure"], "credentials");
  EXPECT_EQ(fastly["error"], "HTTP 401: Invalid credentials ***");
  EXPECT_THAT(service().log(), HasSubstr("refuses the purge credentials"));
  EXPECT_THAT(service().log(), Not(HasSubstr("a-wrong-secret")));

  use_cdns(settings_for(cdns, MockCdn::kSecret));
  service().options().settings = service_options.settings;
  service().stop();
  service().start();
  wait_until_purged(5);
  for (const MockCdn& cdn : cdns) {
    EXPECT_EQ(cdn.purges_of("bad1"), 2U);
    EXPECT_EQ(cdn.purges_of("bad3"), 2U);
  }
  EXPECT_EQ(api().get("/api/purges").json()["cdns"][3]["failure"], nullptr);
}

TEST_F(Purging, TheWebhookHearsOfAliasesDisablesAndRestoresButNotOfGeneratedCodes) {
  const MockServer hook;
  use_cdns("");
  service_options.environment["EDGELINK_PURGE_WEBHOOK"] = hook.url("/purge?key=1");
  const auto calls_after = [&](const Response& response) {
    EXPECT_LT(response.status, 300) << response;
    wait_until_purged(1);
    return hook.requests().size();
  };
  const std::string code = api().create(kPurgedTarget);
  EXPECT_EQ(calls_after(api().get("/api/links/" + code)), 0U);
  EXPECT_EQ(calls_after(api().del("/api/links/" + code)), 2U);
  EXPECT_EQ(calls_after(api().post("/api/links/" + code + "/restore")), 4U);
  EXPECT_EQ(calls_after(api().post("/api/links", {{"url", kPurgedTarget}, {"alias", "promo"}})),
            6U);

  const Request last = hook.requests().back();
  EXPECT_EQ(last.path, "/purge?key=1");
  EXPECT_EQ(last.header("X-Edgelink-Signature"), "");
  EXPECT_EQ(last.json()["urls"], Json({"https://s.example/promo"}));
  EXPECT_EQ(last.json()["tags"], Json({purge_tag_text({"", "promo"})}));
  EXPECT_EQ(last.json()["changes"][0]["action"], "create");
  EXPECT_EQ(hook.requests()[0].json()["changes"], hook.requests()[1].json()["changes"]);
}

TEST_F(Purging, AReceiverThatOnlyWantsToKnowGetsEachChangeOnceAndHoldsNoProofOpen) {
  std::mutex mutex;
  bool is_up = false;
  std::vector<Json> changes;
  const MockServer hook([&](const Request& request) {
    const std::lock_guard lock(mutex);
    if (!is_up) return Response{.status = 503};
    const Json body = request.json();
    changes.insert(changes.end(), body["changes"].begin(), body["changes"].end());
    return Response{.status = 200};
  });
  use_cdns("[[cdn]]\nkind = 'webhook'\nproof = false\nurl = '" + hook.url("/") + "'");
  edge();
  const ApiClient owner = service().api(service().add_key("ann"));
  owner.create(kPurgedTarget, {{"alias", "promo"}});
  owner.patch("/api/links/promo", {{"url", "https://example.com/new"}});
  owner.del("/api/links/promo?reason=%22over%22");
  ASSERT_EQ(cli({"restore", "promo"}).status, 0);
  ASSERT_EQ(cli({"disable", "promo", "--reason", "phishing", "--wait"}).status, 0);
  std::unique_lock lock(mutex);
  is_up = true;
  lock.unlock();
  wait_until_purged(1);

  lock.lock();
  std::vector<std::string> told;
  std::set<Json> ids;
  for (const Json& change : changes) {
    told.push_back(change["action"].get<std::string>() + " " +
                   change["by"].get<std::string>().substr(0, 3) + " " + change["reason"].dump());
    ids.insert(change["id"]);
    EXPECT_EQ(change["url"], "https://s.example/promo");
    EXPECT_THAT(change["at"].get<std::string>(), ::testing::MatchesRegex("20.*T.*Z"));
  }
  EXPECT_THAT(
      told, ::testing::ElementsAre("create ann null", "edit ann null", R"(disable ann "\"over\"")",
                                   "restore cli null", R"(disable cli "phishing")"));
  EXPECT_EQ(ids.size(), 5U);
}

TEST_F(Purging, AWebhookIsToldNoUrlForAChangeOfTheDomains) {
  MockServer hook;
  service_options.settings = "[purge]\nwebhook = '" + hook.url("/") + "'";
  service();
  wait_until_purged(1);
  ASSERT_EQ(api().post("/api/domains", {{"base_url", "https://go.example"}}).status, 201);
  wait_until("the call", [&] { return !hook.requests().empty(); });
  Json change = Json::parse(hook.requests()[0].body)["changes"][0];
  EXPECT_EQ(change["action"], "domains");
  EXPECT_EQ(change["url"], nullptr);
}

TEST_F(Purging, DomainsImportsAndPathsReachWhatRestedOnALinksAbsence) {
  MockCdn cdn("cloudfront");
  use_cdns(cdn.settings() + "aliases = false");
  edge();
  const auto proof = [&] { return api().get("/api/takedowns/domains").json(); };
  wait_until("the edge and the CDN", [&] { return proof()["complete"] == true; });
  const std::size_t before = cdn.purges_of("");
  cdn.completes = false;
  const auto command =
      service().start_cli({"domains", "set", "s.example", "--root-url", kPurgedTarget, "--wait"});
  wait_until("both purges", [&] { return proof()["cdns"][0]["state"] == "confirming"; });
  EXPECT_EQ(proof()["complete"], false);
  cdn.completes = true;
  EXPECT_EQ(command->wait().status, 0);
  EXPECT_EQ(edge().get("/", {{"Host", "s.example"}}).location(), kPurgedTarget);
  EXPECT_EQ(cdn.purges_of(""), before + 2);

  log_many("alias", "docs/page", 1);
  ASSERT_EQ(cli({"import", "-"}, "code,url\ndocs/menu,https://example.com/\n").status, 0);
  wait_until_purged(1);
  EXPECT_EQ(cdn.purges_of("docs/page1"), 2U);
  EXPECT_EQ(cdn.purges_of(""), before + 4);
}

TEST_F(Purging, AnotherDatabaseWithTheSameSettingsCallsNoCdn) {
  const MockCdn cdn("fastly");
  use_cdns(cdn.settings());
  api().create(kPurgedTarget, {{"alias", "ours"}});
  wait_until_purged(1);
  Postgres other;
  ServiceOptions options = connected(service_options);
  options.postgres = other.conninfo();
  Service stranger(options);
  stranger.api().create(kPurgedTarget, {{"alias", "theirs"}});
  EXPECT_TRUE(eventually([&] { return contains(stranger.log(), "purges are held back"); }));
  EXPECT_THAT(stranger.cli({"purge", "theirs"}).err, HasSubstr("Redis"));
  EXPECT_EQ(cdn.purges_of("theirs"), 0U);
}

TEST_F(Purging, WaitsForTheEdgesForRetryAfterAndBetweenPasses) {
  using Clock = std::chrono::system_clock;
  std::mutex mutex;
  std::vector<Clock::time_point> times{Clock::now()};
  const MockServer hook([&](const Request&) {
    const std::lock_guard recording(mutex);
    times.push_back(Clock::now());
    return Response{.status = times.size() == 2 ? 429 : 200, .headers = {{"Retry-After", "1"}}};
  });
  service_options.settings = "[purge]\nrepeat_delay = '400ms'\nwebhook = '" + hook.url("/") + "'";
  service();
  wait_until_purged(1);
  std::unique_lock lock(mutex);
  times[0] = Clock::now();
  lock.unlock();
  log_many("disable", "bad", 1);
  wait_until_purged(1);
  lock.lock();
  ASSERT_EQ(times.size(), 4U);
  EXPECT_GE(times[1] - times[0], std::chrono::milliseconds(300));
  EXPECT_GE(times[2] - times[1], std::chrono::seconds(1));
  EXPECT_GE(times[3] - times[2], std::chrono::milliseconds(400));
}

TEST_F(Purging, SurvivesALowerBatchLimitA429AndBeingKilledMidCall) {
  MockCdn cdn("cloudflare");
  cdn.batch_limit = 30;
  cdn.interrupt_with({.status = 429}, 1);
  cdn.interrupt_with({.status = MockServer::kNeverAnswer}, 1);
  use_cdns(cdn.settings() + "rate = 'unlimited'");
  const auto codes = log_many("disable", "bad", 75);
  service();
  wait_until("the call that hangs", [&] { return cdn.refusals() == 4; });
  EXPECT_EQ(service().metric(R"(edgelink_purge_failures_total{cause="refused"})"), 2);
  EXPECT_EQ(service().metric(R"(edgelink_purge_failures_total{cause="rate_limited"})"), 1);
  service().kill();
  service().start();
  wait_until_purged(1);
  for (const std::string& code : codes) {
    EXPECT_EQ(cdn.purges_of(code), 2U) << code;
  }
}

TEST_F(Purging, ACdnThatHangsOrCannotBeVerifiedDelaysNothingElse) {
  const MockServer hung(
      [](const Request&) { return Response{.status = MockServer::kNeverAnswer}; });
  const MockServer untrusted({}, localhost_certificate());
  const MockCdn healthy("fastly");
  use_cdns("webhook = '" + hung.url("/") + "'\n" + healthy.settings() +
           "[[cdn]]\nkind = 'webhook'\nname = 'untrusted'\nurl = '" + untrusted.url("/") + "'");
  api().create(kPurgedTarget, {{"alias", "first"}});
  wait_until("the call that hangs", [&] { return !hung.requests().empty(); });
  api().create(kPurgedTarget, {{"alias", "second"}});
  EXPECT_TRUE(eventually([&] { return healthy.purges_of("second") == 2; }));
  EXPECT_TRUE(eventually([&] { return contains(api().get("/api/purges").body, "certificate"); }));
  EXPECT_TRUE(untrusted.requests().empty());
  EXPECT_EQ(service().stop(), 0);
}

TEST_F(Purging, TwoInstancesBehindPgBouncerShareTheWorkAndOneCarriesOn) {
  const MockCdn cdn("webhook");
  const PgBouncer pooler(postgres());
  service_options.postgres = pooler.conninfo();
  use_cdns(cdn.settings() + "batch = 5");
  Service second(connected(service_options));
  service();
  const auto codes = log_many("disable", "bad", 100);
  wait_until_purged(1);
  for (const std::string& code : codes) {
    EXPECT_GE(cdn.purges_of(code), 2U) << code;
  }
  // A call is repeated only if an instance stalls for longer than its lease.
  EXPECT_LT(cdn.calls().size(), 50U);

  service().kill();
  log_many("disable", "later", 1);
  wait_until_purged(1);
  EXPECT_EQ(cdn.purges_of("later1"), 2U);
  EXPECT_TRUE(eventually(
      [&] { return redis().command({"KEYS", "edgelink:link:*"}).elements.size() == 101; }));
}

TEST_F(Purging, AChangeDuringACallIsPurgedAfresh) {
  const std::string conninfo = postgres().conninfo();
  bool first = true;
  const MockServer hook([&](const Request&) {
    if (std::exchange(first, false)) {
      // As another instance would queue a restore that came meanwhile.
      SqlSession(conninfo).sql("UPDATE purge_queue SET seq = seq + 1");
    }
    return Response{.status = 200};
  });
  use_cdns("webhook = '" + hook.url("/") + "'");
  log_many("disable", "bad", 1);
  service();
  wait_until_purged(1);
  EXPECT_EQ(hook.requests().size(), 3U);
}

TEST_F(Purging, EachCdnHearsOnlyOfItsDomainsAndMayDoWithoutAliases) {
  const MockCdn main("fastly");
  const MockCdn brand("cloudflare");
  use_cdns(main.settings() + "domains = ['s.example']\naliases = false\n" + brand.settings() +
           "domains = ['b.example']");
  service_options.environment["EDGELINK_DOMAINS"] = "https://b.example";
  api().create(kPurgedTarget, {{"alias", "promo"}});
  api().create(kPurgedTarget, {{"alias", "promo"}, {"domain", "b.example"}});
  wait_until_purged(2);
  EXPECT_TRUE(main.calls().empty());
  api().del("/api/links/promo");
  wait_until_purged(2);
  EXPECT_EQ(main.purges_of("promo"), 2U);
  EXPECT_EQ(brand.purges_of("promo"), 0U);
  EXPECT_EQ(brand.purges_of("promo", "b.example"), 2U);
  EXPECT_EQ(takedown("promo")["cdns"].size(), 1U);
}

TEST_F(Purging, ANewCdnIsToldOfOldDisablesButNotOfOldAliases) {
  const MockCdn cdn("fastly");
  use_cdns(cdn.settings());
  log_many("disable", "bad", 1);
  log_many("alias", "alias", 1);
  postgres().sql("UPDATE link_changes SET seq = seq - 3600e6");
  service();
  wait_until_purged(1);
  EXPECT_EQ(cdn.purges_of("bad1"), 2U);
  EXPECT_EQ(cdn.purges_of("alias1"), 0U);
}

TEST_F(Purging, ACursorBehindThePrunedLogIsLoudAndLosesNothing) {
  const MockCdn cdn("fastly");
  use_cdns(cdn.settings());
  log_many("disable", "old", 1);
  log_many("create", "link", 2);
  postgres().sql(
      "UPDATE links SET disabled_at = now() - interval '9 days' WHERE disabled_at IS NOT NULL");
  service();
  wait_until_purged(1);
  service().stop();

  const std::string cursor =
      postgres().value("SELECT seq FROM purge_cdns WHERE consumer = 'cdn:fastly'");
  ASSERT_EQ(service().cli({"disable", "link1"}).status, 0);
  ASSERT_EQ(service().cli({"disable", "link2"}).status, 0);
  ASSERT_EQ(service().cli({"restore", "link2"}).status, 0);
  EXPECT_EQ(postgres().value("SELECT link_log_needed_after()"), cursor);
  prune_whole_log();
  service().start();
  wait_until_purged(1);
  EXPECT_EQ(cdn.purges_of("link1"), 2U);
  EXPECT_EQ(cdn.purges_of("link2"), 2U);
  EXPECT_EQ(cdn.purges_of("old1"), 2U);
  EXPECT_EQ(service().metric(R"(edgelink_log_gaps_total{consumer="cdn:fastly"})"), 1);
  EXPECT_THAT(service().log(), HasSubstr("pruned past a CDN's cursor"));
}

TEST_F(Purging, ACdnThatLeftTheSettingsIsRetiredAndThenForgotten) {
  const MockCdn cdn("fastly");
  use_cdns(cdn.settings("a-wrong-secret"));
  log_many("disable", "bad", 1);
  wait_for_metric("edgelink_purge_backlog", 1);
  service().options().settings = "";
  service().restart();
  edge();
  EXPECT_EQ(takedown("bad1")["cdns"][0]["state"], "pending");

  postgres().sql("UPDATE purge_cdns SET seen_at = now() - interval '11 minutes'");
  EXPECT_TRUE(eventually([&] { return takedown("bad1")["complete"] == true; }));
  EXPECT_EQ(api().get("/api/purges").json()["cdns"][0]["retired"], true);
  EXPECT_EQ(postgres().value("SELECT link_log_needed_after()"), "");

  postgres().sql("UPDATE purge_cdns SET seen_at = now() - interval '31 days'");
  EXPECT_TRUE(eventually([&] { return api().get("/api/purges").json()["cdns"].empty(); }));
  EXPECT_EQ(postgres().number("SELECT count(*) FROM purge_queue"), 0);
}

}  // namespace
}  // namespace edgelink::test
