// The checks that the harness makes for every test can themselves fail.

#include <gtest/gtest-spi.h>

#include <filesystem>

#include "tests/harness/api_contract.hpp"
#include "tests/harness/stack.hpp"

namespace edgelink::test {
namespace {

EdgeOptions nginx_without_module() {
  const std::uint16_t port = free_port();
  std::string config = "events {} http { access_log off;";
  for (const std::string kind : {"client_body", "proxy", "fastcgi", "scgi", "uwsgi"}) {
    config += kind + "_temp_path temp;";
  }
  config += "server { listen 127.0.0.1:" + std::to_string(port) + "; return 204; } }\n";
  return {.port = port, .whole_config = config};
}

void crash_a_worker() {
  const Edge edge(nginx_without_module());
  kill(edge.worker_pids().at(0), SIGKILL);
  wait_until("NGINX notices", [&] { return contains(edge.error_log(), "exited on signal"); });
}

TEST(HarnessEdge, AWorkersCrashFailsTheTest) {
  EXPECT_NONFATAL_FAILURE(crash_a_worker(), "exited on signal 9");
}

TEST(HarnessEdge, ReloadsUpgradesAndReplacesWorkers) {
  EdgeOptions options = nginx_without_module();
  options.daemon = true;
  Edge edge(options);
  edge.options().whole_config = "nonsense;";
  EXPECT_FALSE(edge.reload());
  edge.options().whole_config = replaced(options.whole_config, "return 204", "return 205");
  EXPECT_TRUE(edge.reload());
  const pid_t first_master = edge.master_pid();
  edge.upgrade_binary();
  edge.kill_worker(edge.worker_pids().at(0));
  EXPECT_NE(edge.master_pid(), first_master);
  EXPECT_EQ(edge.get("/").status, 205);
}

// Run by the test below.
TEST(HarnessProcess, DISABLED_DiesWithAFrozenServer) {
  Redis redis;
  redis.freeze();
  std::cerr << redis.process().pid() << '\n' << redis.directory().path() << '\n';
  raise(SIGKILL);
}

TEST(HarnessProcess, NothingOutlivesAKilledTest) {
  const Outcome victim = run({build_path("system_harness"), "--gtest_also_run_disabled_tests",
                              "--gtest_filter=*DiesWithAFrozen*"});
  ASSERT_EQ(victim.status, 128 + SIGKILL);
  const std::vector<std::string> left = lines_of(victim.err);
  EXPECT_TRUE(eventually([&] { return !process_exists(std::stoi(left.at(0))); }));
  EXPECT_TRUE(eventually([&] { return !std::filesystem::exists(left.at(1)); }));
}

TEST(HarnessApiContract, FindsEachKindOfDeparture) {
  const ApiContract contract(Json::parse(R"({
    "paths": {"/api/links/{code}": {"get": {"responses": {"200": {"content": {
      "application/json": {"schema": {"$ref": "#/components/schemas/Link"}}}}}}}},
    "components": {"schemas": {"Link": {
      "type": "object", "required": ["code"], "properties": {"code": {"type": "string"},
        "at": {"type": ["string", "null"], "format": "date-time"}}}}}})"));
  const auto violation = [&](const std::string& path, int status, const std::string& body) {
    return contract.violation({.path = path},
                              {status, {{"content-type", "application/json"}}, body});
  };
  EXPECT_EQ(violation("/links/a?domain=b", 200, R"({"code": "a", "at": null})"), "");
  const auto of_time = [&](const char* time) {
    return violation("/api/links/a", 200, Json{{"code", "a"}, {"at", time}}.dump());
  };
  for (const char* time : {"2024-02-29T23:59:59.5Z", "2024-12-31T00:00:00+05:45"}) {
    EXPECT_EQ(of_time(time), "") << time;
  }
  for (const char* time : {"noon", "2024-02-30T00:00:00Z", "2024-04-31T00:00:00Z",
                           "2024-01-01T24:00:00Z", "2024-01-01T00:00:00"}) {
    EXPECT_NE(of_time(time), "") << time;
  }
  EXPECT_NE(violation("/api/links/a", 200, R"({"code": 1})"), "");
  EXPECT_NE(violation("/api/links/a", 200, "{}"), "");
  EXPECT_NE(violation("/api/links/a", 410, "{}"), "");
  EXPECT_NE(violation("/api/other", 200, "{}"), "");
}

}  // namespace
}  // namespace edgelink::test
