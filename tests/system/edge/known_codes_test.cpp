#include <algorithm>
#include <string>
#include <vector>

#include "tests/harness/edge_stack.hpp"
#include "tests/harness/relay.hpp"

namespace edgelink::test {
namespace {

// Each test asks for more codes at once than the allowance covers, so that most meet the filter.
constexpr int kPastTheAllowance = 120;

class KnownCodes : public EdgeTest {
 protected:
  KnownCodes() {
    with_redis = false;
    edge_options.workers = 2;
    // Polls are rare, so a link that was just made is not in the filter yet.
    edge_options.http = "edgelink_known_codes 64k; edgelink_poll_interval 2s;";
  }

  bool has_status(const std::string& status) {
    return edge().metric("edgelink_known_codes_status{status=\"" + status + "\"}") == 1;
  }

  // Asks for codes that no link has. Returns how many of the 404s came from the filter.
  long scan() {
    std::vector<std::string> paths(kPastTheAllowance, "/guess");
    for (std::string& path : paths) {
      path += std::to_string(++guesses_);
    }
    const std::vector<Response> answers = edge().get_all(paths);
    EXPECT_EQ(std::ranges::count(answers, 404, &Response::status), kPastTheAllowance);
    return std::ranges::count(answers, "filter", &Response::source);
  }

  void await_filter() {
    wait_until("the filter is ready", [&] { return has_status("ready"); });
    wait_until("the filter answers most guesses", [&] { return scan() > kPastTheAllowance / 2; });
  }

  std::vector<std::string> add_logged_links(const std::string& prefix) {
    std::vector<std::string> codes = add_links(prefix, kPastTheAllowance);
    postgres().sql(
        "SELECT log_link_changes(array_agg('create'::link_change_kind), array_agg(domain), "
        "array_agg(code)) FROM links WHERE starts_with(code, $1)",
        {prefix});
    return codes;
  }

 private:
  int guesses_ = 0;
};

TEST_F(KnownCodes, SpareTheDatabaseAScanAndDenyNoLink) {
  ASSERT_EQ(cli({"migrate", "--edge-role", "edge"}).status, 0);
  edge_options.postgres = postgres().conninfo("edge");
  const std::vector<std::string> old_codes = add_links("old", 3000);  // several pages
  await_filter();
  EXPECT_NEAR(edge().metric("edgelink_known_codes"), 3000, 3);
  EXPECT_EQ(edge().metric("edgelink_known_codes_capacity"), 64 * 1024 * 8 / 11);
  EXPECT_TRUE(eventually([&] {
    const double before = edge().metric("edgelink_backend_lookups_total");
    scan();
    return edge().metric("edgelink_backend_lookups_total") - before < kPastTheAllowance / 10.0;
  }));
  expect_all_redirect(edge(), add_logged_links("new"));
  expect_all_redirect(edge(), {old_codes.end() - 500, old_codes.end()});
  EXPECT_TRUE(comes_to_serve_from(edge(), "typo", "shm")) << "the allowance lets it be looked up";
}

TEST_F(KnownCodes, LearnAnImportsCodesWithoutLoadingAgain) {
  // The edge can no longer load, so only the log can have told it.
  await_filter();
  postgres().sql("DROP FUNCTION link_code_page");
  ASSERT_EQ(cli({"domains", "add", "https://qr.example", "--ignore-case"}).status, 0);
  std::string rows = "code,url,domain\n";
  std::vector<std::string> codes;
  std::vector<Request> in_capitals;
  for (int i = 0; i < 200; ++i) {
    codes.push_back("a/b&c" + std::to_string(i));
    rows += codes.back() + "," + target_of(codes.back()) + ",\n";
    rows += "Menu" + std::to_string(i) + "," + target_of("menu") + ",qr.example\n";
    in_capitals.push_back(
        {.path = "/MENU" + std::to_string(i), .headers = {{"Host", "qr.example"}}});
  }
  const TempDir files;
  const Outcome imported = cli({"import", files.write("links.csv", rows)});
  ASSERT_EQ(imported.status, 0) << imported.out << imported.err;
  expect_all_redirect(edge(), codes);
  await_filter();
  EXPECT_NEAR(edge().metric("edgelink_known_codes"), 400, 1);
  EXPECT_LE(postgres().number("SELECT max(octet_length(code)) FROM link_changes"), 1000);

  // The filter lacks these spellings, and has the codes that they stand for.
  std::vector<std::string> pasted = paths_of(codes);
  for (std::string& path : pasted) {
    path += "%E3%80%82";
  }
  EXPECT_THAT(edge().get_all(pasted), testing::Each(testing::Field(&Response::status, 302)));
  EXPECT_THAT(fetch_all(edge().url(), in_capitals), testing::Each(Redirects("menu")));
}

TEST_F(KnownCodes, LoadAgainAfterAnImportThatListsNoCodesOrAPrunedLog) {
  await_filter();
  std::vector<std::string> codes = add_links("unlisted", kPastTheAllowance);
  postgres().sql(R"(SELECT log_link_changes('{import}', '{""}', '{""}'))");
  expect_all_redirect(edge(), codes);
  await_filter();
  EXPECT_NEAR(edge().metric("edgelink_known_codes"), kPastTheAllowance, 1);

  codes = add_links("pruned", kPastTheAllowance);
  postgres().sql(R"(
      UPDATE link_log_state SET pruned_through = log_link_changes('{tick}', '{""}', '{""}');
      DELETE FROM link_changes)");
  expect_all_redirect(edge(), codes);
  await_filter();
  EXPECT_NEAR(edge().metric("edgelink_known_codes"), 2 * kPastTheAllowance, 1);
}

TEST_F(KnownCodes, SurviveAReloadAndKilledWorkersAndSayWhenOverfull) {
  edge_options.http = "edgelink_known_codes 4k;";
  await_filter();
  postgres().sql("ALTER FUNCTION link_code_page RENAME TO hidden");
  ASSERT_TRUE(edge().reload());
  wait_until("the old workers have left", [&] { return edge().worker_pids().size() == 2; });
  for (const pid_t worker : edge().worker_pids()) {
    edge().kill_worker(worker);
  }
  expect_all_redirect(edge(), add_logged_links("meanwhile"));
  await_filter();

  postgres().sql("ALTER FUNCTION hidden RENAME TO link_code_page");
  const std::vector<std::string> codes = add_links("many", 8000);
  postgres().sql(R"(SELECT log_link_changes('{import}', '{""}', '{""}'))");
  ASSERT_TRUE(comes_to_log(edge(), "raise edgelink_known_codes"));
  EXPECT_TRUE(has_status("overfull"));
  EXPECT_EQ(scan(), 0);

  edge().options().http = "edgelink_known_codes 16k;";
  ASSERT_TRUE(edge().reload());
  await_filter();
  expect_all_redirect(edge(), {codes.end() - kPastTheAllowance, codes.end()});
}

TEST_F(KnownCodes, Give503AndNever404WithoutThePrimary) {
  if (tests_run_on_citus()) GTEST_SKIP() << "a coordinator's replica holds no links of its own";
  const auto replica = postgres().make_replica();
  Relay to_primary(postgres().port());
  edge_options.postgres = conninfo_for(to_primary.port());
  edge_options.http =
      "edgelink_known_codes 64k; edgelink_postgres_replica \"" + replica->conninfo() + "\";";
  edge_options.server = "location /hurried/ { edgelink; edgelink_timeout 300ms; }";
  await_filter();
  to_primary.cut();
  replica->pause_replay();
  std::vector<std::string> paths = add_logged_links("unseen");
  for (std::string& path : paths) {
    path.insert(0, "/hurried/");
  }
  EXPECT_THAT(edge().get_all(paths), testing::Each(IsOutage()));
}

}  // namespace
}  // namespace edgelink::test
