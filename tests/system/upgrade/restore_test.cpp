#include "tests/harness/edge_stack.hpp"
#include "tests/system/upgrade/mixed_fleet.hpp"
#include "tools/process/host.hpp"

namespace edgelink::test {
namespace {

TEST_F(MixedFleet, ARunningReleasedEdgeFollowsARestore) {
  const TempDir files;
  const auto load = [&](const std::string& option) {
    run_ok({find_postgres_program("pg_restore"), "--exit-on-error", option, "--dbname",
            postgres().conninfo(), files.path("dump")});
  };
  const auto comes_to_answer = [&](const std::string& path, int status) {
    return eventually([&] { return released_edge().get(path).status == status; });
  };
  postgres().insert_link("kept", target_of("kept"));
  run_ok({find_postgres_program("pg_dump"), "--format=custom", "--file", files.path("dump"),
          postgres().conninfo()});
  ASSERT_TRUE(comes_to_answer("/lost", 404));
  postgres().insert_link("lost", target_of("lost"));
  ASSERT_TRUE(comes_to_answer("/lost", 302));

  postgres().sql(
      "DROP SCHEMA public CASCADE; CREATE SCHEMA public; GRANT USAGE ON SCHEMA public TO PUBLIC");
  load("--section=pre-data");
  load("--section=data");
  EXPECT_THAT(released_edge().get("/unknown"), IsOutage());
  load("--section=post-data");
  EXPECT_TRUE(comes_to_answer("/lost", 404));
  EXPECT_THAT(released_edge().get("/kept"), Redirects("kept"));
}

}  // namespace
}  // namespace edgelink::test
