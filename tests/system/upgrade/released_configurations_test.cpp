#include <filesystem>

#include "tests/harness/redis_groups.hpp"
#include "tests/harness/shipped_edge.hpp"
#include "tests/system/upgrade/released.hpp"

namespace edgelink::test {
namespace {

std::string released_configurations() {
  return released_file("EDGELINK_TEST_RELEASED_SOURCE", "lua-free-conf");
}

class ReleasedConfiguration : public ShippedConfiguration,
                              public ::testing::WithParamInterface<std::string> {};

TEST_P(ReleasedConfiguration, RedirectsWithTheNewModule) {
  if (GetParam() == "tls-http3") GTEST_SKIP() << "Debian 12's NGINX has no HTTP/3";
  folder = released_configurations();
  std::optional<RedisCluster> cluster;
  if (GetParam() == "replicas-and-cluster") {
    postgres_options.tls = localhost_certificate();
    cluster.emplace(RedisOptions{.password = "secret", .tls = localhost_certificate()}, 2);
    files.write("redis-password", "secret");
    for (const char* host : {"db1.internal", "db2.internal", "db3.internal"}) {
      changes.emplace_back(host, "127.0.0.1 port=" + std::to_string(postgres().port()));
    }
    for (const char* host : {"redis1.internal:6379", "redis2.internal:6379"}) {
      changes.emplace_back(host, "127.0.0.1:" + std::to_string(cluster->node(0).port()));
    }
  }
  postgres().insert_link("promo", "https://example.com/sale");
  postgres().insert_link("old", "https://example.com/old");
  postgres().disable_link("old");
  for (const std::string page : {"unknown", "gone"}) {
    files.write("edgelink/" + page + ".html", page);
  }
  load(GetParam());
  EXPECT_EQ(visit("/promo").location(), "https://example.com/sale");
  EXPECT_EQ(visit("/old").status, 410);
  // In a cut-over an unknown code goes to the old system, which this test does not start.
  if (GetParam() == "cut-over") return;
  EXPECT_EQ(visit("/never").status, 404);
}

std::vector<std::string> released_configuration_names() {
  std::vector<std::string> names;
  if (released_configurations().empty()) return names;
  for (const auto& file : std::filesystem::directory_iterator(released_configurations())) {
    if (file.path().extension() == ".conf") names.push_back(file.path().stem());
  }
  return names;
}

GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(ReleasedConfiguration);
INSTANTIATE_TEST_SUITE_P(Each, ReleasedConfiguration,
                         ::testing::ValuesIn(released_configuration_names()),
                         [](const auto& each) { return replaced(each.param, "-", "_"); });

}  // namespace
}  // namespace edgelink::test
