#include "common/redis_keys.hpp"
#include "tests/system/upgrade/mixed_fleet.hpp"

namespace edgelink::test {
namespace {

class MixedFleetEdits : public MixedFleet {
 protected:
  // Returns once both edges hold the link, and Redis too.
  void create_and_cache() {
    api().create("https://example.com/first", {{"alias", "promo"}});
    ASSERT_TRUE(eventually([&] { return !record().empty(); }));
    for (const Edge* each : {&released_edge(), &edge()}) {
      ASSERT_EQ(each->get("/promo").source(), "redis");
    }
  }

  void edit(const Json& fields) {
    const Response edited = api().patch("/api/links/promo", fields);
    ASSERT_EQ(edited.status, 200) << edited;
  }

  void start_in(const std::string& interval) {
    edit({{"starts_at",
           postgres().value("SELECT to_json(now() + $1::interval) #>> '{}'", {interval})}});
  }

  std::string record() { return redis().command({"GET", key}).text; }

  static bool comes_to_send(const Edge& edge, const std::string& target) {
    return eventually([&] { return edge.get("/promo").location() == target; });
  }

  const std::string key = redis_link_key({.code = "promo"});
};

TEST_F(MixedFleetEdits, NeitherEdgeGoesBackToAnEarlierTargetInRedis) {
  create_and_cache();
  const std::string earlier = record();
  edit({{"url", "https://example.com/second"}});
  service().stop();
  for (Edge* each : {&released_edge(), &edge()}) {
    redis().command({"SET", key, earlier});
    EXPECT_TRUE(comes_to_send(*each, "https://example.com/second"));
    each->stop();
    redis().command({"SET", key, earlier});
    each->start();
    EXPECT_EQ(each->get("/promo").location(), "https://example.com/second");
  }
}

TEST_F(MixedFleetEdits, NeitherEdgeServesALinkBeforeItsStart) {
  create_and_cache();
  start_in("1 hour");
  ASSERT_TRUE(eventually([&] { return record().starts_with('\2'); }));
  for (const Edge* each : {&released_edge(), &edge()}) {
    EXPECT_TRUE(eventually([&] { return each->get("/promo").status == 404; }));
  }
  start_in("1 second");
  for (const Edge* each : {&released_edge(), &edge()}) {
    EXPECT_TRUE(comes_to_send(*each, "https://example.com/first"));
    EXPECT_EQ(postgres().value("SELECT starts_at <= now() FROM links"), "t");
  }
}

TEST_F(MixedFleetEdits, ANewEdgeDisbelievesTheRecordThatAReleasedOneWroteWithoutTheRules) {
  create_and_cache();
  edit(Json::parse(
      R"({"rules": [{"when": {"language": ["de"]}, "url": "https://example.com/de"}]})"));
  ASSERT_TRUE(eventually([&] { return record().starts_with('\2'); }));
  const Headers german{{"Accept-Language", "de"}};
  ASSERT_TRUE(eventually([&] {
    EXPECT_EQ(released_edge().get("/promo", german).location(), "https://example.com/first");
    return record().starts_with('\1');
  }));
  const Edge fresh(connected(edge_options));
  EXPECT_EQ(fresh.get("/promo", german).location(), "https://example.com/de");
}

}  // namespace
}  // namespace edgelink::test
