// `edgelink edges add`, and what an edge can do with its own credentials.

#include "common/edge_user.hpp"
#include "tests/harness/stack.hpp"

namespace edgelink::test {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class EdgeCredentials : public StackTest {
 protected:
  static constexpr const char* kTarget = "https://example.com/page";

  Json listed(const std::string& name) {
    const Json edges = api().get("/api/edges").json()["edges"];
    const auto found =
        std::ranges::find(edges, Json(name), [](const Json& edge) { return edge["name"]; });
    return found == edges.end() ? Json() : *found;
  }

  std::int64_t sessions_of(const std::string& role) {
    return postgres().number("SELECT count(*) FROM pg_stat_activity WHERE usename = $1", {role});
  }
};

TEST_F(EdgeCredentials, ThePrintedLinesMakeAnEdgeThatWritesOnlyItsClicksAndHeartbeat) {
  redis_options.tls = localhost_certificate();
  const Outcome added = cli({"edges", "add", "fra"});
  ASSERT_EQ(added.status, 0) << added.err;
  postgres().insert_link("promo", kTarget);
  const Edge own({.http = added.out});
  wait_until("a hit", [&] { return own.get("/promo").source() == "shm"; });
  wait_until("its heartbeat", [&] {
    return !redis().command({"SMEMBERS", std::string(kEdgeUsersKey)}).elements.empty();
  });
  wait_until("its clicks", [&] { return redis().calls("xadd") > 0; });
  EXPECT_TRUE(redis().command({"GET", redis_link_key({"", "promo"})}).is_nil);

  const Outcome proof = cli({"disable", "promo", "--wait"});
  EXPECT_THAT(proof.out, ContainsRegex("edge fra +done"));
  EXPECT_EQ(own.get("/promo").status, 410);
  EXPECT_TRUE(redis().command({"ACL", "LOG"}).elements.empty());
  EXPECT_THAT(own.error_log(), Not(ContainsRegex("NOPERM|denied")));

  edge_options.http = "edgelink_name trusted;";
  edge();
  wait_until("the other edge", [&] { return listed("trusted").is_object(); });
  EXPECT_THAT(cli({"doctor"}).out, ContainsRegex("could write records[^\n]*: trusted\\."));
  ASSERT_EQ(cli({"edges", "add", "idle"}).status, 0);
  EXPECT_THAT(cli({"edges", "list"}).out,
              ContainsRegex("fra +ready +own.*trusted +ready +shared.*idle +unseen +own"));

  ASSERT_GT(sessions_of("edgelink_edge_fra"), 0);
  EXPECT_EQ(cli({"edges", "remove", "fra"}).status, 0);
  EXPECT_TRUE(eventually([&] { return sessions_of("edgelink_edge_fra") == 0; }));
  EXPECT_EQ(postgres().value("SELECT to_regrole('edgelink_edge_fra')"), "");
  EXPECT_TRUE(redis().command({"ACL", "GETUSER", "edgelink_edge_fra"}).is_nil);
  EXPECT_THAT(cli({"edges", "remove", "never"}).err, HasSubstr("no edge has that name"));
}

TEST_F(EdgeCredentials, AllowNoOtherWrite) {
  const Json made = Json::parse(cli({"edges", "add", "fra", "--json"}).out);
  const auto is_allowed = [&](Arguments command) {
    command.insert(command.begin(), {"ACL", "DRYRUN", made["redis_user"]});
    return redis().command(command).text == "OK";
  };
  const std::string record = redis_link_key({"", "promo"});
  EXPECT_TRUE(is_allowed({"GET", record}));
  EXPECT_TRUE(is_allowed({"HSET", heartbeats_key("fra"), "fra", "{}"}));
  for (const Arguments& command :
       std::vector<Arguments>{{"SET", record, "x"},
                              {"DEL", record},
                              {"HSET", record, "a", "b"},
                              {"XADD", record, "*", "a", "b"},
                              {"SET", std::string(kDomainListKey), "x"},
                              {"HSET", heartbeats_key(""), "other", "{}"},
                              {"HSET", heartbeats_key("fra2"), "fra2", "{}"},
                              {"SREM", std::string(kEdgeUsersKey), "other"},
                              {"SELECT", "1"},
                              {"EVAL", "return 1", "0"},
                              {"FLUSHALL"}}) {
    EXPECT_FALSE(is_allowed(command)) << command[0];
  }
  EXPECT_EQ(postgres().value(R"(
      SELECT string_agg(relname, ' ') FROM pg_class WHERE relnamespace = 'public'::regnamespace
        AND (has_table_privilege($1, oid, 'INSERT, UPDATE, DELETE, TRUNCATE')
             OR relname IN ('links', 'api_keys') AND has_table_privilege($1, oid, 'SELECT')))",
                             {made["postgres_user"]}),
            "");

  // An edge that calls itself by another's name is still listed under its own user.
  const Edge own(connected(EdgeOptions{
      .redis = replaced(redis_url_for(redis().port()), "//",
                        "//edgelink_edge_fra:" + made["redis_password"].get<std::string>() + "@"),
      .http = "edgelink_name other;"}));
  EXPECT_TRUE(eventually([&] { return listed("fra@other").is_object(); }));
  EXPECT_TRUE(listed("other").is_null());

  EXPECT_THAT(cli({"edges", "add", "fra"}).err, HasSubstr("exists"));
  EXPECT_THAT(cli({"edges", "add", "a*"}).err, HasSubstr("an edge's name has"));
}

TEST_F(EdgeCredentials, RemovingThemRepairsWhatTheyCouldHaveSpoilt) {
  ASSERT_EQ(cli({"edges", "add", "fra"}).status, 0);
  const std::string stream(kClickStreamKey);
  const std::string users(kEdgeUsersKey);
  redis().command({"XADD", stream, "*", "batch", "waiting"});
  redis().command({"XADD", stream, "18446744073709551615-18446744073709551615", "batch", "last"});
  ASSERT_TRUE(redis().command({"XADD", stream, "*", "batch", "refused"}).is_error);
  Arguments add_users{"SADD", users, "fra", "ams"};
  for (int i = 0; i < 3000; ++i) {
    add_users.push_back("nobody" + std::to_string(i));
  }
  redis().command(add_users);
  redis().command({"HSET", heartbeats_key("ams"), "ams", "{}"});

  const Outcome removed = cli({"edges", "remove", "fra"});
  EXPECT_EQ(removed.status, 0) << removed.err;
  EXPECT_FALSE(redis().command({"XADD", stream, "*", "batch", "new"}).is_error);
  EXPECT_EQ(redis().command({"XLEN", stream}).integer, 3);
  EXPECT_EQ(redis().command({"SCARD", users}).integer, 1);
  EXPECT_EQ(redis().command({"SISMEMBER", users, "ams"}).integer, 1);

  service_options.redis = redis_url_for(redis().port()) + "/3";
  ASSERT_EQ(cli({"edges", "add", "third"}).status, 0);
  EXPECT_EQ(redis().command({"ACL", "DRYRUN", "edgelink_edge_third", "SELECT", "3"}).text, "OK");
}

TEST_F(EdgeCredentials, ARoleThatACopyOfTheDatabaseHoldsIsShutAndCanBeGivenOutAgain) {
  ASSERT_EQ(cli({"edges", "add", "fra"}).status, 0);
  postgres().sql("CREATE DATABASE copy");
  SqlSession(postgres().conninfo() + " dbname=copy")
      .sql("GRANT USAGE ON SCHEMA public TO edgelink_edge_fra");
  postgres().sql("INSERT INTO heard_edges VALUES ('fra', 0, now())");
  const auto can_log_in = [&] {
    return postgres().value("SELECT rolcanlogin FROM pg_roles WHERE rolname = 'edgelink_edge_fra'");
  };
  const Outcome removed = cli({"edges", "remove", "fra"});
  EXPECT_EQ(removed.status, 0);
  EXPECT_THAT(removed.err, HasSubstr("another database has grants"));
  EXPECT_EQ(can_log_in(), "f");
  EXPECT_TRUE(redis().command({"ACL", "GETUSER", "edgelink_edge_fra"}).is_nil);
  EXPECT_EQ(postgres().number("SELECT count(*) FROM heard_edges"), 0);
  EXPECT_EQ(cli({"edges", "add", "fra"}).status, 0);
  EXPECT_EQ(can_log_in(), "t");
}

TEST_F(EdgeCredentials, WhatAServerRefusesIsPrintedToRunThere) {
  redis_options.settings = "rename-command ACL \"\"";
  postgres().sql("CREATE ROLE plain LOGIN; GRANT SELECT ON ALL TABLES IN SCHEMA public TO plain");
  service_options.postgres = conninfo_for(postgres().port(), "plain");
  const Outcome added = cli({"edges", "add", "fra", "--json"});
  ASSERT_EQ(added.status, 0) << added.err;
  const Json made = Json::parse(added.out);
  EXPECT_THAT(added.err,
              ContainsRegex("ACL SETUSER edgelink_edge_fra .*CREATE ROLE .*migrate --edge-role"));
  EXPECT_THAT(added.err, Not(HasSubstr(made["postgres_password"].get<std::string>())));
  EXPECT_THAT(added.err, Not(HasSubstr(made["redis_password"].get<std::string>())));
  postgres().sql(made["steps"][1]["what"]);
  EXPECT_NE(postgres().value("SELECT to_regrole('edgelink_edge_fra')"), "");
}

}  // namespace
}  // namespace edgelink::test
