#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <optional>

#include "tests/harness/stack.hpp"

namespace edgelink::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;

// One key, `greedy`, takes all that it can, and another, `modest`, must not notice.
class Neighbours : public StackTest {
 protected:
  void start(const std::string& settings = {}) {
    with_redis = false;
    service_options.settings = "client_timeout = '60s'\npostgres_timeout = '60s'\n" + settings;
    greedy = service().add_key("greedy", {"--rate", "unlimited"});
    modest = service().add_key("modest", {"--rate", "unlimited"});
  }

  Socket& send_greedy(const std::string& method_and_path, const std::string& headers = {}) {
    Socket& socket = sockets.emplace_back(service().port());
    socket.send(method_and_path + " HTTP/1.1\r\nAuthorization: Bearer " + greedy + "\r\n" +
                headers + "\r\n");
    return socket;
  }

  // A page of them is 8 MB, which is more than the kernel buffers for a client that does not read.
  void add_long_links() {
    postgres().sql(
        "INSERT INTO links (code, owner, url) SELECT 'c' || n, 'greedy', "
        "'https://example.com/' || repeat('p', 7900) FROM generate_series(1, 1000) AS n");
  }

  // Sends requests that each hold a thread and a connection to PostgreSQL until the test ends.
  void stall_greedy() {
    service().api(greedy).create("https://example.com/", {{"alias", "own"}});
    blocker.emplace(postgres().conninfo()).sql("BEGIN; LOCK click_totals");
    for (int i = 0; i < 32; ++i) {
      send_greedy("GET /api/stats/top");
    }
  }

  std::int64_t waiting_for_locks() {
    return postgres().number("SELECT count(*) FROM pg_locks WHERE NOT granted");
  }

  void expect_modest_is_served() {
    const ApiClient client = service().api(modest);
    const std::string path = "/api/links/" + client.create("https://example.com/");
    EXPECT_EQ(client.get(path + "/history").status, 200);
    EXPECT_EQ(client.del(path).status, 204);
  }

  std::string greedy;
  std::string modest;
  std::vector<Socket> sockets;
  std::optional<SqlSession> blocker;
};

TEST_F(Neighbours, AKeyGetsHalfOfTheThreads) {
  start();
  stall_greedy();
  ASSERT_TRUE(eventually([&] { return waiting_for_locks() == 4; }));
  expect_modest_is_served();
  EXPECT_EQ(waiting_for_locks(), 4);
}

TEST_F(Neighbours, TakedownsNeedNoOrdinaryThreadOrConnection) {
  start("workers = 4\npostgres_connections = 2");
  const std::string path = "/api/links/" + service().api(modest).create("https://example.com/");
  stall_greedy();
  ASSERT_TRUE(eventually([&] { return waiting_for_locks() == 2; }));
  EXPECT_EQ(service().api(modest).del(path).status, 204);
  EXPECT_EQ(service().api(greedy).del("/api/links/own").status, 204);
}

TEST_F(Neighbours, AKeyCannotHoldEveryConnection) {
  start("max_connections = 8");
  const auto offer = [&] {
    return send_greedy("POST /api/links", "Expect: 100-continue\r\nContent-Length: 30\r\n")
        .read_until("\r\n\r\n");
  };
  const std::string own = service().api(greedy).create("https://example.com/");
  for (int i = 0; i < 7; ++i) {
    ASSERT_THAT(offer(), StartsWith("HTTP/1.1 100 "));
  }
  EXPECT_THAT(offer(), AllOf(StartsWith("HTTP/1.1 429 "), HasSubstr("Retry-After: 1")));
  expect_modest_is_served();
  EXPECT_EQ(service().api(greedy).del("/api/links/" + own).status, 204);
}

TEST_F(Neighbours, MemoryIsChargedAsABodyArrives) {
  start();
  for (int i = 0; i < 20; ++i) {
    ASSERT_THAT(send_greedy("POST /api/links/batch",
                            "Expect: 100-continue\r\nTransfer-Encoding: chunked\r\n")
                    .read_until("\r\n\r\n"),
                StartsWith("HTTP/1.1 100 "));
  }
  const Request batch{
      .method = "POST",
      .path = "/api/links/batch",
      .body = R"({"links": [{"url": "https://example.com/"}]})" + std::string(1'100'000, ' ')};
  EXPECT_EQ(service().api(greedy).request(batch).status, 200);

  for (int i = 0; i < 4; ++i) {
    // NOLINTNEXTLINE(bugprone-string-constructor): it is meant to be large
    sockets[i].send("895440\r\n" + std::string(0x895440, ' '));  // 9 MB each
  }
  EXPECT_TRUE(eventually([&] {
    return service().metric(R"(edgelink_api_share_refusals_total{resource="memory"})") == 1;
  }));
  EXPECT_EQ(service().api(modest).request(batch).status, 200);
}

TEST_F(Neighbours, UnreadAnswersHaveABudget) {
  start();
  add_long_links();
  std::string head;
  do {
    head = send_greedy("GET /api/links?limit=1000").read_until("\r\n\r\n");
  } while (head.starts_with("HTTP/1.1 200 ") && sockets.size() < 10);
  EXPECT_THAT(head, AllOf(StartsWith("HTTP/1.1 429 "), HasSubstr("Retry-After: 1")));
  EXPECT_LE(sockets.size(), 6U);
  expect_modest_is_served();
  EXPECT_EQ(service().api(greedy).del("/api/links/c1").status, 204);

  sockets.clear();
  EXPECT_TRUE(eventually([&] { return service().api(greedy).get("/api/links").status == 200; }));
}

TEST_F(Neighbours, RunningOutOfMemoryCostsOnlyTheRequest) {
  // Otherwise each thread's heap reserves its address space ahead, and the limit never bites.
  service_options.environment["MALLOC_ARENA_MAX"] = "1";
  start();
  add_long_links();
  expect_modest_is_served();
  const pid_t pid = service().process().pid();
  rlim_t pages = 0;
  std::ifstream("/proc/" + std::to_string(pid) + "/statm") >> pages;
  rlimit limit{pages * static_cast<rlim_t>(getpagesize()) + (4 << 20), RLIM_INFINITY};
  ASSERT_EQ(prlimit(pid, RLIMIT_AS, &limit, nullptr), 0);

  send_greedy("POST /api/links/batch", "Content-Length: 9000000\r\n")
      // NOLINTNEXTLINE(bugprone-string-constructor): it is meant to be large
      .send(std::string(9'000'000, ' '));
  EXPECT_THAT(sockets.back().read_until("\r\n\r\n"), StartsWith("HTTP/1.1 503 "));
  EXPECT_GE(service().metric("edgelink_api_out_of_memory_total"), 1);
  EXPECT_EQ(service().api(greedy).get("/api/links?limit=1000").status, 503);

  limit.rlim_cur = RLIM_INFINITY;
  ASSERT_EQ(prlimit(pid, RLIMIT_AS, &limit, nullptr), 0);
  expect_modest_is_served();
}

}  // namespace
}  // namespace edgelink::test
