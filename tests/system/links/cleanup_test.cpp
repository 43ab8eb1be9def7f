#include "tests/system/links/links_test.hpp"

namespace edgelink::test {
namespace {

class Cleanup : public LinksTest {
 protected:
  Cleanup() { service_options.settings = "[cleanup]\ninterval = '20ms'"; }

  void wait_for_count(const std::string& rows, std::int64_t count) {
    wait_until(rows, [&] { return postgres().number("SELECT count(*) FROM " + rows) == count; });
  }

  // Each lapsed key goes in a later round than the one before, so the second's round is whole.
  void wait_for_a_whole_cleanup() {
    for (int i = 0; i < 3; ++i) {
      postgres().sql("INSERT INTO idempotency_keys VALUES ('', 'marker', '', now())");
      wait_for_count("idempotency_keys WHERE key = 'marker'", 0);
    }
  }
};

TEST_F(Cleanup, DropsExpiredTargetsButKeepsTheCodes) {
  postgres().sql(R"(
    INSERT INTO links (code, url, expires_at)
    SELECT 'old' || n, 'https://example.com/', now() - interval '91 days'
    FROM generate_series(1, 2100) AS n
    UNION ALL VALUES ('recent', 'https://example.com/', now() - interval '89 days'),
                     ('future', 'https://example.com/', now() + interval '1 day'),
                     ('lasting', 'https://example.com/', NULL))");
  const Headers key = {{"Idempotency-Key", "fresh"}};
  const Response made = api().post("/api/links", {{"url", kTarget}, {"alias", "keyed"}}, key);
  wait_for_count("links WHERE url IS NULL", 2100);
  wait_for_a_whole_cleanup();
  EXPECT_EQ(postgres().sql("SELECT code FROM links WHERE url IS NOT NULL ORDER BY code"),
            (Rows{{"future"}, {"keyed"}, {"lasting"}, {"recent"}}));
  if (!tests_run_on_citus()) {  // whose workers each number their own transactions
    EXPECT_EQ(postgres().number("SELECT count(DISTINCT xmin::text) FROM links WHERE url IS NULL"),
              3);
  }
  EXPECT_EQ(service().metric(R"(edgelink_cleanup_rows_total{kind="target"})"), 2100);

  // So edges drop them, with no revocation and no purge.
  EXPECT_EQ(
      postgres().sql(
          "SELECT kind, count(DISTINCT code) FROM link_changes WHERE code ~ '^old' GROUP BY kind"),
      (Rows{{"create", "2100"}}));

  EXPECT_EQ(edge().get("/old1").status, 410);
  EXPECT_EQ(api().post("/api/links", {{"url", kTarget}, {"alias", "old1"}}).status, 409);
  const Json old = api().get("/api/links/old1").json();
  EXPECT_EQ(old["state"], "expired");
  EXPECT_EQ(old["url"], nullptr);
  EXPECT_EQ(api().post("/api/links", {{"url", kTarget}, {"alias", "keyed"}}, key).body, made.body);
}

TEST_F(Cleanup, PrunesOnlyAnOldPrefixThatNoCdnNeeds) {
  std::vector<std::int64_t> seqs;
  for (const char* code : {"a", "b", "c", "d"}) {
    seqs.push_back(postgres().insert_link(code, kTarget));
  }
  postgres().sql("UPDATE link_changes SET logged_at = now() - interval '8 days' WHERE code <> 'c'");
  postgres().sql(
      "INSERT INTO purge_cdns (consumer, name, kind, domains, aliases, seq) "
      "VALUES ('cdn:slow', 'slow', 'webhook', '{}', true, $1)",
      {std::to_string(seqs[0])});
  const auto expect_log = [&](const std::string& codes, std::int64_t pruned_through) {
    wait_for_a_whole_cleanup();
    EXPECT_EQ(
        postgres().value(
            "SELECT string_agg(code, '' ORDER BY seq) FROM link_changes WHERE kind = 'alias'"),
        codes);
    EXPECT_EQ(postgres().number("SELECT pruned_through FROM link_log_head"), pruned_through);
  };
  service();
  expect_log("bcd", seqs[0]);
  postgres().sql("DELETE FROM purge_cdns WHERE consumer = 'cdn:slow'");
  expect_log("cd", seqs[1]);
  postgres().sql("UPDATE link_changes SET logged_at = now() - interval '8 days' WHERE code = 'c'");
  expect_log("", seqs[3]);
}

TEST_F(Cleanup, TicksAtStartAndWhenTheLogIsIdle) {
  postgres().insert_link("a", kTarget);
  service();
  wait_for_count("link_changes WHERE kind = 'tick'", 1);
  postgres().sql("UPDATE link_changes SET logged_at = now() - interval '61 seconds'");
  wait_for_count("link_changes WHERE kind = 'tick'", 2);
}

}  // namespace
}  // namespace edgelink::test
