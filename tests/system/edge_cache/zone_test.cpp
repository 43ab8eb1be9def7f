#include <sys/stat.h>

#include <string>
#include <vector>

#include "tests/harness/files.hpp"
#include "tests/harness/stack.hpp"

namespace edgelink::test {
namespace {

constexpr const char* kLinksHeld = R"(edgelink_zone_entries{kind="link"})";

// Links are named by number.
class CacheInNginx : public StackTest {
 protected:
  CacheInNginx() { with_redis = false; }

  static std::string target(int number, std::size_t bytes = 40) {
    std::string url = "https://example.com/" + std::to_string(number) + "/";
    url.resize(bytes, 'x');
    return url;
  }

  void add_links(int count, std::size_t bytes = 40) {
    target_bytes_ = bytes;
    postgres().sql(
        "INSERT INTO links (code, url) "
        "SELECT n, rpad('https://example.com/' || n || '/', $2, 'x') "
        "FROM generate_series(0, $1 - 1) n",
        {std::to_string(count), std::to_string(bytes)});
  }

  // Checks every answer, and returns how many came from the zone.
  int visit(int first, int count, int status = 302) {
    std::vector<Request> requests;
    for (int number = first; number < first + count; ++number) {
      requests.push_back({.path = "/" + std::to_string(number)});
    }
    int hits = 0;
    int number = first;
    for (const Response& response : fetch_all(edge().url(), requests, 16)) {
      EXPECT_EQ(response.status, status) << response;
      EXPECT_EQ(response.location(), status == 302 ? target(number++, target_bytes_) : "");
      hits += response.source() == "shm" ? 1 : 0;
    }
    return hits;
  }

 private:
  std::size_t target_bytes_ = 0;
};

TEST_F(CacheInNginx, AWorkerThatDiesHoldingALockCostsOneShard) {
  const TempDir triggers;
  chmod(triggers.path().c_str(), 0777);
  edge_options.workers = 2;
  edge_options.environment = {{"LD_PRELOAD", build_path("libfatal_unlock.so")},
                              {"EDGELINK_TEST_TRIGGERS", triggers.path()}};
  add_links(601);
  edge().allow_alert("exited on signal 9");
  visit(0, 600);
  ASSERT_EQ(edge().metric(kLinksHeld), 600);

  triggers.write("fatal-unlock", "");
  EXPECT_EQ(edge().get("/600").status, 0);
  wait_until("the worker's end", [&] { return contains(edge().error_log(), "on signal 9"); });

  EXPECT_EQ(edge().metric("edgelink_zone_shard_resets_total"), 1);
  const int kept = visit(0, 600);
  EXPECT_LT(kept, 600);
  EXPECT_GT(kept, 500);  // a 4m zone has 15 shards
  EXPECT_EQ(visit(600, 1), 0);
  EXPECT_EQ(visit(0, 601), 601);
}

TEST_F(CacheInNginx, TheLongestTargetIsKeptInASmallZoneFullOfShortOnes) {
  edge_options.http = "edgelink_zone 1m;";
  add_links(12'000);
  postgres().insert_link("long", target(0, 8000));
  visit(0, 12'000);
  visit(100'000, 1000, 404);
  ASSERT_GT(edge().metric("edgelink_zone_evictions_total"), 0);

  for (const char* source : {"primary", "shm"}) {
    const Response response = edge().get("/long");
    EXPECT_EQ(response.location(), target(0, 8000));
    EXPECT_EQ(response.source(), source);
  }
  EXPECT_THAT(edge().error_log(), testing::Not(testing::ContainsRegex("\\[(warn|error|crit)\\]")));
}

TEST_F(CacheInNginx, AScannerEvictsNoLinkFromAFullZone) {
  edge_options.http = "edgelink_zone 1m;";
  add_links(600, 2000);
  visit(0, 600);
  const double held = edge().metric(kLinksHeld);
  ASSERT_LT(held, 600);

  visit(100'000, 2000, 404);
  EXPECT_LT(edge().metric(R"(edgelink_zone_entries{kind="not_found"})"), 2000);
  EXPECT_EQ(edge().metric(kLinksHeld), held);
  EXPECT_EQ(visit(500, 100), 100);
}

TEST_F(CacheInNginx, AScanOfColdLinksEvictsTheHotOnesOnlyWithoutAdmission) {
  add_links(1000);
  for (const std::string admission : {"off", "on"}) {
    edge().options().http = "edgelink_zone 4m entries=200 admission=" + admission + ";";
    ASSERT_TRUE(edge().reload());
    visit(0, 100);
    ASSERT_EQ(visit(0, 100), 100);
    visit(100, 900);
    EXPECT_EQ(edge().metric(kLinksHeld), 200);
    EXPECT_EQ(visit(0, 100), admission == "on" ? 100 : 0);
  }
}

}  // namespace
}  // namespace edgelink::test
