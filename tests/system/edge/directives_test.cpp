#include "tests/harness/edge_stack.hpp"

namespace edgelink::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using Directives = EdgeTest;

// `nginx -t` connects to nothing.
const std::string kUnusedDatabase = "host=127.0.0.1 port=1";

TEST_F(Directives, AreInheritedUntilABlockSetsItsOwn) {
  edge_options.http = "edgelink_status 301; edgelink_s_maxage 5m; edgelink_negative_s_maxage 3;";
  edge_options.server = R"(
      edgelink_max_age 20;
      edgelink_gone_s_maxage 1h;
      location /own/ {
        edgelink;
        edgelink_status 307;
        edgelink_negative_s_maxage 0;
        if ($arg_cache) { add_header X-If yes; }
        location /own/inner/ { edgelink; edgelink_s_maxage 0; }
      })";
  add_link("a");
  postgres().insert_link({.code = "old", .url = target_of("old"), .expires_at_ms = 1});
  const auto summary = [&](const std::string& path) {
    const Response answer = edge().get(path);
    return std::to_string(answer.status) + ' ' + answer.header("Cache-Control");
  };
  EXPECT_EQ(summary("/a"), "301 public, max-age=20, s-maxage=300");
  EXPECT_EQ(summary("/b"), "404 public, max-age=0, s-maxage=3");
  EXPECT_EQ(summary("/old"), "410 public, max-age=0, s-maxage=3600");
  EXPECT_EQ(summary("/own/a"), "307 public, max-age=20, s-maxage=300");
  EXPECT_EQ(summary("/own/a?cache=1"), "307 public, max-age=20, s-maxage=300");
  EXPECT_EQ(summary("/own/b"), "404 private, max-age=0");
  EXPECT_EQ(summary("/own/inner/a"), "307 private, max-age=20");
}

TEST_F(Directives, FindTheCodeInEveryKindOfLocation) {
  edge_options.server = R"(
      location /r/ { edgelink; }
      location /go { edgelink; }
      location = /exact { edgelink; }
      location ~ ^/x[0-9]$ { edgelink; }
      location ~ ^/given/ { edgelink /given/; }
      location /old/ { rewrite ^/old(/.*) $1 break; edgelink /; }
      location /if/ { edgelink; if ($uri) { set $seen 1; } }
      location /files/ { try_files $uri @link; }
      location @link { edgelink /files/; })";
  for (const char* code : {"a", "exact", "x1"}) {
    add_link(code);
  }
  for (const char* path : {"/r/a", "/go/a", "/given/a", "/old/a", "/if/a", "/files/a"}) {
    EXPECT_THAT(edge().get(path), Redirects("a")) << path;
  }
  EXPECT_THAT(edge().get("/exact"), Redirects("exact"));
  EXPECT_THAT(edge().get("/x1"), Redirects("x1"));
}

TEST_F(Directives, KeepDomainsApart) {
  edge_options.server = "location /b/ { edgelink; edgelink_domain B.Example; }";
  add_link("same");
  postgres().insert_link({.code = "same", .url = target_of("other"), .domain = "b.example"});
  for (int round = 0; round < 2; ++round) {
    EXPECT_THAT(edge().get("/same"), Redirects("same"));
    EXPECT_THAT(edge().get("/b/same"), Redirects("other"));
  }
  postgres().disable_link("same", "b.example");
  EXPECT_TRUE(comes_to_answer(edge(), "b/same", 410));
  EXPECT_THAT(edge().get("/same"), Redirects("same"));
}

TEST_F(Directives, RefuseBadValuesAndSayWhatWasExpected) {
  const std::pair<std::string, std::string> cases[] = {
      {"edgelink_zone 16k;", "a size from 256k to 256g"},
      {"edgelink_zone 4m admission=yes;", R"("on" or "off")"},
      {"edgelink_zone 4m entries=0;", "a number from 1"},
      {"edgelink_zone 4m lru;", "admission=on|off or entries=N"},
      {"edgelink_status 303;", "301, 302, 307 or 308"},
      {"edgelink_status 301; edgelink_status 302;", "duplicate"},
      {"edgelink_max_age 1y;", "from 0 to 1d"},
      {"edgelink_s_maxage -1;", "whole seconds"},
      {"edgelink_s_maxage 500ms;", "whole seconds"},
      {"edgelink_cache_ttl 7d;", "from 0 to 6d"},
      {"edgelink_timeout 0;", "from 1ms"},
      {"edgelink_cdn akamai;", "generic, cloudflare"},
      {"edgelink_domain a/b;", "letters, digits"},
      {"edgelink_cache_status 1st;", "starts with a letter"},
      {"edgelink_404_budget 10;", "a rate such as 10/s"},
      {"edgelink_country_database /no/such/file;", "/no/such/file"},
      {"edgelink_redis http://127.0.0.1;", "must start with redis://"},
      {"edgelink_redis rediss://127.0.0.1?ca_file=/no/such/file;", "cannot load ca_file"},
      {"edgelink_redis_replica redis://127.0.0.1;", R"(needs "edgelink_redis")"},
      {"edgelink_postgres_replica hots=a;", R"(option "hots")"},
      {"edgelink_postgres_replica host=a dbname=b;", "in quotes"},
      {"edgelink_postgres_replica 'host=a port=x';", "a port must be"},
      {"edgelink_postgres_replica host=a password_file=/no/such/file;", "cannot read"},
  };
  ASSERT_EQ(Edge::check_config({.postgres = kUnusedDatabase}).status, 0);
  for (const auto& [text, message] : cases) {
    const Outcome check = Edge::check_config({.postgres = kUnusedDatabase, .http = text});
    EXPECT_EQ(check.status, 1) << text;
    EXPECT_THAT(check.err, HasSubstr(message)) << text;
  }
  EXPECT_THAT(Edge::check_config({}).err, HasSubstr(R"(needs "edgelink_postgres")"));
}

TEST_F(Directives, KeepPasswordsOutOfTheirRefusals) {
  for (const char* text : {"edgelink_redis redis://:hunter2@127.0.0.1:99999;",
                           "edgelink_redis redis://:hunter2/x@127.0.0.1;",
                           "edgelink_postgres_replica 'password=two hunter2';",
                           "edgelink_postgres_replica host=a password=hunter2;",
                           "edgelink_postgres_replica postgresql://u:hunter2@[a;"}) {
    const Outcome check = Edge::check_config({.postgres = kUnusedDatabase, .http = text});
    EXPECT_EQ(check.status, 1) << text;
    EXPECT_THAT(check.err, Not(HasSubstr("hunter2")));
  }
}

}  // namespace
}  // namespace edgelink::test
