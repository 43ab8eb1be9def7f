// What an upgrade must remove of targets that have gone, when the database's owner is no superuser.

#include "tests/harness/stack.hpp"

namespace edgelink::test {
namespace {

using ::testing::HasSubstr;

class Leftovers : public StackTest {};

TEST_F(Leftovers, OfOldTargetsAreRemovedOrReported) {
  postgres_options.migrated = false;
  SqlSession(postgres().conninfo())
      .sql(
          "CREATE ROLE edgelink_edge; CREATE ROLE app LOGIN; ALTER DATABASE edgelink OWNER TO app;"
          "SET ROLE app;" +
          read_file(source_path("tests/system/upgrade/1.1.0/dump.sql")));
  // More history than one batch takes.
  postgres().sql(R"(
      INSERT INTO links (code, url, title) VALUES ('gone', NULL, 'a'), ('live', 'https://live.example/', 'b');
      INSERT INTO link_history (domain, code, event, actor, changes)
      SELECT '', code, 'edit', 'ann', jsonb_build_object('url', jsonb_build_object('old', 'was-' || code))
      FROM unnest('{gone, live}'::text[]) AS code, generate_series(1, 5001);
      ANALYZE)");
  service_options.postgres = postgres().conninfo("app");
  const Outcome migrated = cli({"migrate"});
  ASSERT_EQ(migrated.status, 0) << migrated.err;
  EXPECT_EQ(postgres().value("SELECT string_agg(DISTINCT code, ' ') FROM link_history "
                             "WHERE changes::text ~ 'was-'"),
            "live");

  const auto samples_finding = [&] {
    const Json report = Json::parse(cli({"doctor", "--json"}).out);
    for (const Json& finding : report["findings"]) {
      if (finding["check"] == "samples") return finding;
    }
    return Json::object();
  };
  const Json fault = samples_finding();
  EXPECT_EQ(fault.value("level", ""), "fault");
  EXPECT_THAT(fault.value("finding", ""), HasSubstr("of links.tags, links.url, which"));
  const std::string fix = fault.value("fix", "");
  postgres().sql(fix.substr(fix.find("psql:") + 5));
  EXPECT_EQ(samples_finding(), Json::object());
}

}  // namespace
}  // namespace edgelink::test
