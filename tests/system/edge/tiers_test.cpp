#include "common/link_record.hpp"
#include "tests/harness/edge_stack.hpp"
#include "tests/harness/relay.hpp"

namespace edgelink::test {
namespace {

using testing::Each;

class Tiers : public EdgeTest {
 protected:
  bool reaches_redis(const std::string& code) {
    return eventually([&] { return redis().command({"EXISTS", redis_key_of(code)}).integer == 1; });
  }
};

TEST_F(Tiers, EachServeTheSameBytes) {
  const std::string longest = "https://example.com/?d=%2F+" + std::string(7973, 'x');
  postgres().insert_link("long", longest);
  const Response first = edge().get("/long");
  ASSERT_TRUE(reaches_redis("long"));
  const Edge second(connected(EdgeOptions{}));
  std::vector<std::string> sources;
  for (const Response& answer : {first, second.get("/long"), second.get("/long")}) {
    EXPECT_EQ(answer.location(), longest);
    sources.push_back(answer.source());
  }
  EXPECT_THAT(sources, testing::ElementsAre("primary", "redis", "shm"));
  EXPECT_GT(redis().command({"TTL", redis_key_of("long")}).integer, 20 * 3600);
}

TEST_F(Tiers, RememberAnUnknownCodeUntilItIsCreated) {
  edge_options.location = "edgelink_cache_negative_ttl 1h;";
  EXPECT_EQ(edge().get("/soon").source(), "primary");
  EXPECT_EQ(edge().get("/soon").source(), "shm");
  EXPECT_EQ(redis().command({"EXISTS", redis_key_of("soon")}).integer, 0);
  add_link("soon");
  EXPECT_TRUE(comes_to_answer(edge(), "soon", 302));

  ASSERT_TRUE(comes_to_serve_from(edge(), "imported0", "shm"));
  add_links("imported", 1);
  postgres().sql("SELECT log_link_changes('{import}', '{\"\"}', '{\"\"}')");
  EXPECT_TRUE(comes_to_answer(edge(), "imported0", 302));
}

TEST_F(Tiers, FollowADisableAndARestoreThatRedisNeverHeardOf) {
  add_link("a");
  ASSERT_THAT(edge().get("/a"), Redirects("a"));
  ASSERT_TRUE(reaches_redis("a"));
  const std::string live_record = redis().command({"GET", redis_key_of("a")}).text;
  postgres().disable_link("a");
  EXPECT_TRUE(comes_to_answer(edge(), "a", 410));

  ASSERT_TRUE(
      eventually([&] { return redis().command({"GET", redis_key_of("a")}).text != live_record; }));
  redis().command({"SET", redis_key_of("a"), live_record});
  EXPECT_EQ(Edge(connected(EdgeOptions{})).get("/a").status, 410);

  postgres().restore_link("a");
  EXPECT_TRUE(comes_to_answer(edge(), "a", 302));
}

TEST_F(Tiers, LoadMoreRevocationsThanOnePollHolds) {
  add_link("last");
  ASSERT_THAT(edge().get("/last"), Redirects("last"));
  ASSERT_TRUE(reaches_redis("last"));
  edge().stop();
  postgres().sql(
      "SELECT log_link_changes(array_agg('disable'::link_change_kind), array_agg(''::text), "
      "array_agg('c' || n)) FROM generate_series(1, 12000) n");
  postgres().disable_link("last");
  edge().start();
  EXPECT_EQ(edge().get("/last").status, 410);
  EXPECT_EQ(edge().metric("edgelink_log_changes_applied_total"), 12001);
}

TEST_F(Tiers, TreatAnyRedisValueButTheRightOneAsAMiss) {
  const std::int64_t database = postgres().number("SELECT timeline FROM link_log_head");
  const VersionedRecord wrong{{.target = "https://wrong.example/"}, database, INT64_MAX};
  const std::vector<std::string> codes = add_links("v", 6);
  std::string flipped = encode_record({.code = "v1"}, wrong);
  flipped[flipped.size() - 12] ^= 1;
  std::string newer = encode_record({.code = "v2"}, wrong);
  newer[0] = 2;
  redis().command({"SET", redis_key_of("v0"), "https://wrong.example/"});
  redis().command({"SET", redis_key_of("v1"), flipped});
  redis().command({"SET", redis_key_of("v2"), newer});
  redis().command({"SET", redis_key_of("v3"), encode_record({.code = "v0"}, wrong)});
  redis().command({"SET", redis_key_of("v4"),
                   encode_record({.code = "v4"}, {wrong.link, database + 1, INT64_MAX})});
  redis().command({"RPUSH", redis_key_of("v5"), "https://wrong.example/"});

  for (const std::string& code : codes) {
    EXPECT_THAT(edge().get("/" + code), RedirectsFrom("primary", code));
    EXPECT_TRUE(eventually([&] {
      const std::string value = redis().command({"GET", redis_key_of(code)}).text;
      const auto record = decode_record({.code = code}, value);
      return record && record->link.target == target_of(code);
    })) << code;
  }
}

TEST_F(Tiers, ShareOneLookupAmongAThousandRequests) {
  Relay relay(postgres().port());
  edge_options.postgres = conninfo_for(relay.port());
  edge_options.workers = 2;
  add_links("viral", 1);
  ASSERT_EQ(edge().get("/warm").status, 404);
  relay.hold_replies(target_of("viral0"));
  std::vector<Socket> clients;
  for (int i = 0; i < 1000; ++i) {
    clients.emplace_back(edge().port()).send("GET /viral0 HTTP/1.0\r\n\r\n");
  }
  ASSERT_TRUE(eventually([&] { return edge().metric("edgelink_lookups_coalesced_total") >= 998; }));
  relay.resume();
  for (Socket& client : clients) {
    ASSERT_THAT(client.read_to_end(), testing::HasSubstr(target_of("viral0")));
  }
  EXPECT_LE(count_of(relay.sent_by_clients(), "viral0"), 2);
}

TEST_F(Tiers, BatchTheCodesThatGatherBehindALookup) {
  with_redis = false;
  Relay relay(postgres().port());
  edge_options.postgres = conninfo_for(relay.port());
  const std::vector<std::string> codes = add_links("b", 300);
  ASSERT_EQ(edge().get("/warm").status, 404);
  relay.hold_replies(target_of("b"));
  std::vector<Socket> clients;
  for (const std::string& code : codes) {
    clients.emplace_back(edge().port()).send("GET /" + code + " HTTP/1.0\r\n\r\n");
  }
  ASSERT_TRUE(eventually([&] { return edge().metric("edgelink_lookups_total") == 301; }));
  relay.resume();
  for (std::size_t i = 0; i < codes.size(); ++i) {
    ASSERT_THAT(clients[i].read_to_end(), testing::HasSubstr(target_of(codes[i]) + "\r\n"));
  }
  EXPECT_LE(count_of(relay.sent_by_clients(), "{\"b"), 5);
}

TEST_F(Tiers, OutliveClientsThatLeaveMidLookup) {
  Relay relay(redis().port());
  edge_options.redis = redis_url_for(relay.port());
  const std::vector<std::string> codes = add_links("c", 10);
  ASSERT_EQ(edge().get("/warm").status, 404);
  relay.hold_replies();
  std::vector<Socket> clients;
  for (int i = 0; i < 20; ++i) {
    clients.emplace_back(edge().port()).send("GET /" + codes[i / 2] + " HTTP/1.0\r\n\r\n");
  }
  ASSERT_TRUE(eventually([&] { return edge().metric("edgelink_lookups_coalesced_total") == 10; }));
  // The first codes lose both of their clients, the next ones one, and the rest none.
  const std::vector<int> leaving{0, 1, 2, 3, 4, 7, 8, 11, 12, 15};
  for (const int i : leaving) {
    i % 4 == 0 ? clients[i].reset() : clients[i].close();
  }
  edge().metrics();
  relay.resume();
  for (const int i : {5, 6, 9, 10, 13, 14, 16, 17, 18, 19}) {
    EXPECT_THAT(clients[i].read_to_end(), testing::HasSubstr(target_of(codes[i / 2])));
  }
  EXPECT_THAT(edge().get("/c0"), RedirectsFrom("shm", "c0"));
}

TEST_F(Tiers, RefreshAHotLinkBehindItsHits) {
  edge_options.location = "edgelink_cache_ttl 500ms;";
  add_link("hot");
  ASSERT_TRUE(eventually([&] {
    EXPECT_THAT(edge().get_all({"/hot", "/hot"}), Each(Redirects("hot")));
    return edge().metric("edgelink_lookups_refreshed_total") > 0;
  }));
}

TEST_F(Tiers, AreNotInheritedByAnotherDatabase) {
  add_link("a");
  ASSERT_THAT(edge().get("/a"), Redirects("a"));
  ASSERT_TRUE(reaches_redis("a"));
  Postgres other;
  other.sql("UPDATE link_log_state SET database_id = database_id + 1");
  other.insert_link("a", target_of("other"));
  edge().options().postgres = other.conninfo();
  ASSERT_TRUE(edge().reload());
  EXPECT_TRUE(eventually([&] { return edge().get("/a").location() == target_of("other"); }));
}

}  // namespace
}  // namespace edgelink::test
