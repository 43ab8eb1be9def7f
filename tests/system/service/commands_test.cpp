#include "tests/harness/stack.hpp"

namespace edgelink::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

Outcome run_program(Arguments arguments, const Environment& environment = {}) {
  arguments.insert(arguments.begin(), program_path());
  return run(arguments, {.environment = environment});
}

TEST(CommandLine, ExplainsMistakesWithStatusTwo) {
  EXPECT_THAT(run_program({"--version"}).out, ::testing::StartsWith("edgelink 1."));
  EXPECT_THAT(run_program({"keys", "add", "--help"}).out, HasSubstr("--rate RATE"));
  const std::vector<std::pair<Arguments, std::string>> mistakes{
      {{}, "migrate"},
      {{"keys"}, "revoke"},
      {{"launch"}, "launch"},
      {{"keys", "add"}, "OWNER is required"},
      {{"keys", "add", "a", "b"}, "not expected: b"},
      {{"keys", "add", "a", "--rate", "fast"}, "such as 100/h"},
      {{"reference", "fish"}, "fish"}};
  for (const auto& [arguments, advice] : mistakes) {
    const Outcome outcome = run_program(arguments);
    EXPECT_EQ(outcome.status, 2) << advice;
    EXPECT_THAT(outcome.err, HasSubstr(advice));
    EXPECT_EQ(outcome.out, "");
  }
}

TEST(CommandLine, NamesABadSettingAndKeepsSecretsOut) {
  const TempDir directory;
  EXPECT_THAT(run_program({"migrate", "--config", directory.path("none")}).err,
              HasSubstr("cannot read"));
  EXPECT_THAT(run_program({"migrate", "--config", directory.path()}).err, HasSubstr("cannot read"));
  EXPECT_THAT(
      run_program({"serve"}, {{"EDGELINK_CONFIG", directory.write("a.toml", "\nport = 1")}}).err,
      HasSubstr("a.toml:2: port is not a setting"));
  for (const auto& [name, value] : Environment{{"EDGELINK_WORKERS", "hunter2"},
                                               {"EDGELINK_LISTEN", "hunter2"},
                                               {"EDGELINK_POSTGRES", "postgresql://u:hunter2@[::1"},
                                               {"EDGELINK_REDIS", "http://u:hunter2@localhost"}}) {
    const Outcome outcome = run_program({"serve"}, {{name, value}});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, AllOf(HasSubstr(name), Not(HasSubstr("hunter2"))));
  }
}

using Configuring = StackTest;

TEST_F(Configuring, TheEnvironmentOverridesTheFile) {
  const TempDir directory;
  const std::string good = directory.write("good", "postgres = '" + postgres().conninfo() + "'");
  const std::string bad = directory.write("bad", "postgres = '" + conninfo_for(free_port()) + "'");
  const std::string secret = directory.write("secret", postgres().conninfo() + "\n");
  EXPECT_EQ(run_program({"--config", good, "migrate"}).status, 0);
  EXPECT_EQ(run_program({"migrate", "--config", good}, {{"EDGELINK_CONFIG", bad}}).status, 0);
  EXPECT_THAT(run_program({"migrate", "--config", bad}).err,
              HasSubstr("PostgreSQL is unavailable"));
  EXPECT_EQ(run_program({"migrate", "--config", bad}, {{"EDGELINK_POSTGRES_FILE", secret}}).status,
            0);
}

TEST_F(Configuring, ATakenPortIsNamed) {
  with_redis = false;
  const Outcome second = service().cli({"serve"});
  EXPECT_EQ(second.status, 1);
  EXPECT_THAT(second.err, HasSubstr(std::to_string(service().port()) + ": Address already in use"));
}

class Migrating : public StackTest {
 protected:
  void SetUp() override { with_redis = false; }
};

TEST_F(Migrating, IsSafeSeveralTimesAtOnce) {
  postgres_options.migrated = false;
  const Service program(connected(ServiceOptions{.serve = false}));
  EXPECT_THAT(program.cli({"serve"}).err, HasSubstr("run `edgelink migrate`"));
  EXPECT_THAT(program.cli({"keys", "add", "a"}).err, HasSubstr("run `edgelink migrate`"));

  const auto first = program.start_cli({"migrate"});
  const auto second = program.start_cli({"migrate"});
  const Outcome third = program.cli({"migrate"});
  EXPECT_EQ(first->wait().status + second->wait().status + third.status, 0);
  EXPECT_EQ(count_of(first->out() + second->out() + third.out, "Applied 0001"), 1U);
  EXPECT_EQ(program.cli({"migrate"}).out, "The schema is up to date.\n");
}

TEST_F(Migrating, ChangesNothingIfOneStepFails) {
  postgres_options.migrated = false;
  postgres().sql("CREATE TABLE api_keys ()");
  EXPECT_THAT(cli({"migrate"}).err, HasSubstr("0002_api_keys.sql failed"));
  EXPECT_EQ(postgres().value("SELECT to_regclass('links')"), "");
}

TEST_F(Migrating, ResumesAtTheStepThatFailedDespiteTheServersStatementTimeout) {
  postgres_options.migrated = false;
  postgres().sql(
      "CREATE TABLE domain_aliases (); ALTER DATABASE edgelink SET statement_timeout = '1s'");
  postgres().sql(R"(
      CREATE FUNCTION dawdle() RETURNS event_trigger LANGUAGE plpgsql AS
      'BEGIN IF current_query() ~ ''ADD VALUE ..?edit'' THEN PERFORM pg_sleep(1.1); END IF; END';
      CREATE EVENT TRIGGER dawdle ON ddl_command_start EXECUTE FUNCTION dawdle())");
  EXPECT_THAT(cli({"migrate"}).err, HasSubstr("0017_new_fields.sql failed"));
  postgres().sql("DROP TABLE domain_aliases");
  EXPECT_THAT(cli({"migrate"}).out, AllOf(HasSubstr("Applied 0017"), Not(HasSubstr("0016"))));
}

TEST_F(Migrating, TakesBackWhatTheHostGrantsByDefaultAndDoctorNamesOtherWriters) {
  postgres_options.migrated = false;
  postgres().sql(
      "CREATE ROLE anon LOGIN; ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO anon;"
      "CREATE ROLE backup; ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO backup;"
      "CREATE TABLE theirs ()");
  EXPECT_THAT(cli({"migrate"}).err, HasSubstr("FROM anon"));
  EXPECT_EQ(postgres().value("SELECT has_table_privilege('backup', 'links', 'SELECT')"), "t");
  EXPECT_EQ(postgres().value("SELECT string_agg(DISTINCT table_name, ' ')"
                             " FROM information_schema.table_privileges WHERE grantee = 'anon'"),
            "theirs");
  postgres().sql("GRANT INSERT ON api_keys TO anon");
  EXPECT_THAT(cli({"doctor"}).out, HasSubstr("Role anon can write"));
}

TEST_F(Migrating, MovesSequencesOnAfterLogicalReplication) {
  ASSERT_EQ(cli({"block", "host", "one.example"}).status, 0);
  postgres().sql("ALTER TABLE blocks ALTER id RESTART");
  ASSERT_EQ(cli({"migrate"}).status, 0);
  EXPECT_EQ(cli({"block", "host", "two.example"}).status, 0);
}

TEST_F(Migrating, RefusesANewerSchemaWhichServeTolerates) {
  postgres().sql("INSERT INTO schema_migrations VALUES (9999, 'from a later release')");
  const Outcome outcome = cli({"migrate"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("newer"));
  EXPECT_EQ(api().get("/readyz").status, 200);
}

TEST_F(Migrating, MakesARoleThatReadsOnlyWhatEdgesNeed) {
  postgres_options.hba = "host all \"Edge-1\" samehost scram-sha-256";
  postgres_options.settings = "log_statement = all";
  const TempDir directory;
  const Arguments command{"migrate", "--edge-role", "Edge-1", "--edge-password-file",
                          directory.write("password", "hunter2\n")};
  ASSERT_EQ(cli(command).status, 0);
  ASSERT_EQ(cli(command).status, 0);
  EXPECT_THAT(postgres().log(), AllOf(HasSubstr("ALTER ROLE"), Not(HasSubstr("hunter2"))));

  EXPECT_ANY_THROW(SqlSession(postgres().conninfo("Edge-1") + " password=wrong"));
  SqlSession edge_role(postgres().conninfo("Edge-1") + " password=hunter2");
  for (const std::string view : {"edge_links", "edge_domains", "link_changes", "link_log_head",
                                 "find_edge_links('{\"\"}', '{a}')"}) {
    if (tests_run_on_citus() && view == "edge_links") continue;
    EXPECT_NO_THROW(edge_role.sql("SELECT FROM " + view)) << view;
  }
  for (const char* sql : {"TABLE api_keys", "TABLE links", "DELETE FROM edge_links",
                          "SELECT log_link_changes('{tick}', '{\"\"}', '{\"\"}')"}) {
    EXPECT_THAT([&] { edge_role.sql(sql); },
                ::testing::ThrowsMessage<std::runtime_error>(HasSubstr("permission denied")));
  }
}

TEST_F(Migrating, SuitsNeonWhichHasNoFsyncAndHashesPasswordsItself) {
  postgres_options.settings = "log_statement = all\nfsync = off\nneon.tenant_id = 'a'";
  const TempDir directory;
  const std::string password = directory.write("password", "it's plain");
  ASSERT_EQ(cli({"migrate", "--edge-role", "edge", "--edge-password-file", password}).status, 0);
  EXPECT_THAT(postgres().log(), HasSubstr("PASSWORD 'it''s plain'"));
  EXPECT_THAT(cli({"doctor"}).out, AllOf(HasSubstr("primary answers"), Not(HasSubstr("fsync"))));
}

TEST_F(Migrating, NeedsOnlyAnOrdinaryOwner) {
  postgres_options.migrated = false;
  postgres().sql("CREATE ROLE app LOGIN; ALTER DATABASE edgelink OWNER TO app");
  service_options.postgres = postgres().conninfo("app");
  EXPECT_THAT(cli({"migrate", "--edge-role", "edge"}).err, HasSubstr("createuser"));
  postgres().sql("CREATE ROLE edge LOGIN");
  EXPECT_EQ(cli({"migrate", "--edge-role", "edge"}).status, 0);
  EXPECT_EQ(SqlSession(postgres().conninfo("edge")).value("SELECT count(*) FROM link_log_head"),
            "1");
}

}  // namespace
}  // namespace edgelink::test
