#pragma once

#include <cstdlib>
#include <optional>
#include <string>

#include "tests/harness/stack.hpp"

namespace edgelink::test {

// A file of the last release, which scripts/check-upgrade builds. Empty outside that script.
inline std::string released_file(const char* folder_variable, const std::string& name) {
  const char* folder = std::getenv(folder_variable);
  return folder == nullptr ? "" : folder + ("/" + name);
}

inline std::string released_build(const std::string& name) {
  return released_file("EDGELINK_TEST_RELEASED_BUILD", name);
}

// A database and an edge role that the release made. service(), api() and cli() are today's.
class ReleasedDeployment : public StackTest {
 protected:
  void SetUp() override {
    if (released_build("").empty()) GTEST_SKIP() << "run by scripts/check-upgrade";
    postgres_options.migrated = false;
    edge_options.postgres = postgres().conninfo("edgelink_edge");
    run_ok({released_build("edgelink"), "migrate", "--edge-role", "edgelink_edge"},
           {.environment = {{"EDGELINK_POSTGRES", postgres().conninfo()}}});
  }

  void migrate() {
    const Outcome outcome = cli({"migrate"});
    if (outcome.status != 0) throw std::runtime_error(outcome.err);
  }

  Service& released_service() {
    if (released_service_) return *released_service_;
    ServiceOptions options = connected(service_options);
    options.program = released_build("edgelink");
    return released_service_.emplace(options);
  }

  // It shares PostgreSQL and Redis with edge().
  Edge& released_edge() {
    if (released_edge_) return *released_edge_;
    EdgeOptions options = connected(EdgeOptions{.postgres = edge_options.postgres});
    options.http = "edgelink_name released;";
    options.module = released_build("ngx_http_edgelink_module.so");
    return released_edge_.emplace(options);
  }

 private:
  std::optional<Service> released_service_;
  std::optional<Edge> released_edge_;
};

}  // namespace edgelink::test
