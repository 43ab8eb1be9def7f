#include "tests/harness/edge_stack.hpp"
#include "tests/harness/relay.hpp"

namespace edgelink::test {
namespace {

class NotFoundBudget : public EdgeTest {
 protected:
  NotFoundBudget() {
    edge_options.workers = 2;
    edge_options.http = R"(
        edgelink_404_budget 1/h burst=5;
        set_real_ip_from 127.0.0.1;
        real_ip_header X-Forwarded-For;)";
  }

  Response get_as(const std::string& address, const std::string& path) {
    return edge().get(path, {{"X-Forwarded-For", address}});
  }

  void use_up_budget(const std::string& address) {
    for (int i = 0; i < 5; ++i) {
      ASSERT_EQ(get_as(address, "/guess" + std::to_string(++guesses_)).status, 404);
    }
  }

 private:
  int guesses_ = 0;
};

TEST_F(NotFoundBudget, StopsAScannersLookupsButNotItsCachedLinks) {
  add_links("real", 2);
  ASSERT_THAT(edge().get("/real0"), Redirects("real0"));
  use_up_budget("203.0.113.7");
  const double lookups = edge().metric("edgelink_lookups_total");
  const Response refused = get_as("203.0.113.7", "/real1");
  EXPECT_EQ(refused.status, 429);
  EXPECT_EQ(refused.header("Cache-Control"), "no-store");
  EXPECT_GT(std::stoi(refused.header("Retry-After")), 3000);
  EXPECT_EQ(edge().metric("edgelink_lookups_total"), lookups);
  EXPECT_THAT(get_as("203.0.113.7", "/real0"), Redirects("real0"));
  EXPECT_THAT(get_as("203.0.113.8", "/real1"), Redirects("real1"));

  // New workers: the debt is in the zone.
  ASSERT_TRUE(edge().reload());
  EXPECT_EQ(get_as("203.0.113.7", "/more").status, 429);
}

TEST_F(NotFoundBudget, ChargesAClientThatHangsUpBeforeTheAnswer) {
  Relay relay(redis().port());
  edge_options.redis = redis_url_for(relay.port());
  ASSERT_EQ(get_as("203.0.113.7", "/warm").status, 404);
  relay.hold_replies();
  for (int i = 1; i <= 5; ++i) {
    Socket client(edge().port());
    client.send("GET /guess" + std::to_string(i) + " HTTP/1.0\r\n\r\n");
    ASSERT_TRUE(eventually([&] { return edge().metric("edgelink_lookups_total") == 1 + i; }));
    client.finish_sending();
    client.read_to_end();
  }
  EXPECT_EQ(edge().get("/more").status, 429);
}

TEST_F(NotFoundBudget, CountsAnIpv6NetworkAsOneClient) {
  use_up_budget("2001:db8:0:1::1");
  EXPECT_EQ(get_as("2001:db8:0:1:ffff::2", "/more").status, 429);
  EXPECT_EQ(get_as("2001:db8:0:2::1", "/more").status, 404);
  use_up_budget("::ffff:203.0.113.7");
  EXPECT_EQ(get_as("203.0.113.7", "/other").status, 429);
  EXPECT_EQ(get_as("::ffff:203.0.113.8", "/other").status, 404);
}

TEST_F(NotFoundBudget, IsOffUnlessConfiguredAndAScanStarvesNothing) {
  edge_options.http = "edgelink_zone 1m;";
  const std::vector<std::string> codes = add_links("real", 50);
  add_link("bad");
  ASSERT_THAT(edge().get("/bad"), Redirects("bad"));
  std::vector<std::string> paths(2000);
  for (std::size_t i = 0; i < paths.size(); ++i) {
    paths[i] = i % 40 == 0 ? "/" + codes[i / 40] : "/scan" + std::to_string(i);
  }
  postgres().disable_link("bad");
  const std::vector<Response> answers = edge().get_all(paths);
  for (std::size_t i = 0; i < answers.size(); ++i) {
    ASSERT_EQ(answers[i].status, i % 40 == 0 ? 302 : 404) << paths[i];
  }
  EXPECT_TRUE(comes_to_answer(edge(), "bad", 410));
  EXPECT_EQ(edge().metric("edgelink_zone_evictions_total"), 0);
}

}  // namespace
}  // namespace edgelink::test
