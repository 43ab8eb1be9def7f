#include <set>

#include "tests/system/import/import_test.hpp"
#include "tools/process/host.hpp"

namespace edgelink::test {
namespace {

using ::testing::HasSubstr;
using Export = ImportTest;

constexpr const char* kAwkwardLinks = R"sql(
  INSERT INTO links (domain, code, url, owner, created_at, expires_at, disabled_at, disabled_by,
                     disabled_reason, status, cdn_ttl, forward_query, title, tags) VALUES
  ('', '007', 'https://example.com/a,b;c''', '@ana', '2020-01-02 03:04:05.678901Z', '2090-01-01Z',
   NULL, NULL, NULL, 301, 0, true, E'=cmd()\r\n"two",https://x\r lines ', '{"a|b","c,d",NULL\ ,"''x"}'),
  ('go.example', '-1/é', 'https://example.com/', '', '2020-01-01Z', NULL, NULL, NULL, NULL, NULL,
   NULL, false, E' e\u0301\u00A0', '{"[]"}'),
  ('retired.example', 'null', 'https://example.com/', 'NULL', '2020-01-01Z', NULL, NULL, NULL, NULL,
   NULL, 31536000, false, 'NULL', NULL),
  ('', 'phish', 'https://bad.example/', 'ben', '2020-01-01Z', NULL, '2021-01-01Z', 'cli:root',
   '''+1, a report', NULL, NULL, false, '1e5', NULL),
  ('', 'expired', 'https://example.com/', 'ben', '2020-01-01Z', '2020-06-01Z', NULL, NULL, NULL,
   NULL, NULL, false, NULL, NULL),
  ('', 'cleaned', NULL, 'ben', '2020-01-01Z', '2020-06-01Z', NULL, NULL, NULL, NULL, NULL, false,
   NULL, NULL);
  INSERT INTO links (code, url, starts_at, rules, replace_query, key_id, revision, edited_at,
                     disabled_at, erased_at, deleted_at) VALUES
  ('ruled', 'mailto:a@example.com', '2090-01-01Z',
   '[{"when": {"os": ["ios"], "country": ["DE"]}, "url": "myapp://a,b"}]', true, '0123e5', 3,
   '2021-01-01Z', NULL, NULL, NULL),
  ('erased', NULL, NULL, NULL, false, NULL, 2, NULL, '2021-01-01Z', '2021-01-02Z', NULL),
  ('deleted', 'tel:1', NULL, NULL, false, NULL, 2, NULL, '2021-01-01Z', NULL, '2021-01-01Z');
  INSERT INTO links (code, url, expires_at, expired_url, forward_path, rules) VALUES
  ('past', NULL, '2020-01-01 00:00:00.05Z', 'https://example.com/over', false, NULL),
  ('split', 'https://example.com/a', NULL, NULL, true,
   '[{"when": {"percent": 20}, "url": "https://example.com/b"}]');
  INSERT INTO click_totals (domain, code, owner, clicks) VALUES ('', '007', '@ana', 12345678901))sql";

TEST_F(Export, ComesBackExactlyInBothForms) {
  service_options.settings += "[abuse]\nallowed_schemes = ['mailto', 'myapp']\nblocklists = ['" +
                              files.write("blocked.txt", "bad.example\n") + "']\n";
  api().create("https://example.com/api", {{"tags", Json::array()}});
  service().stop();  // or cleanup would drop the expired link's target
  postgres().sql(kAwkwardLinks);
  const std::vector<std::string> before = stored("links::text, clicks");
  for (const Arguments& command : {Arguments{"export"}, Arguments{"export", "--bom"},
                                   Arguments{"export", "--format", "jsonl"}}) {
    const std::string exported = cli(command).out;
    EXPECT_THAT(import_text(exported).out, HasSubstr("0 imported, 12 already there, 0 rejected"));
    forget_links();
    const Outcome outcome = import_text(exported);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(stored("links::text, clicks"), before);
  }
}

TEST_F(Export, SaysWhichDomainsIgnoreCase) {
  cli({"domains", "set", "go.example", "--ignore-case"});
  import_text("code,url,domain\nQR,https://example.com/,go.example\n");
  const std::string exported = cli({"export"}).out;
  EXPECT_EQ(import_text(exported).err, "");
  EXPECT_THAT(import_text(exported, {"--domain", "default"}).err,
              HasSubstr("edgelink domains set s.example --ignore-case"));
}

TEST_F(Export, BringsAMissingDomainAndItsFallbacks) {
  ASSERT_EQ(cli({"domains", "add", "http://new.example"}).status, 0);
  postgres().sql(
      "UPDATE domains SET not_found_url = 'https://example.com/lost' WHERE key = 'new.example'");
  import_text(
      "code,url,domain\npromo,https://example.com/1,\npromo,https://example.com/2,new.example\n");
  const std::string exported = cli({"export"}).out;
  forget_links();
  postgres().sql("DELETE FROM domains WHERE key = 'new.example'");
  EXPECT_THAT(import_text(exported, {"--dry-run"}).err, HasSubstr("the import adds it"));
  EXPECT_EQ(postgres().number("SELECT count(*) FROM domains WHERE key = 'new.example'"), 0);
  EXPECT_EQ(import_text(exported).status, 0);
  EXPECT_EQ(postgres().value("SELECT base_url FROM domains WHERE key = 'new.example'"),
            "http://new.example");
  const auto visit = [&](const std::string& path) {
    return edge().get(path, {{"Host", "new.example"}}).location();
  };
  EXPECT_EQ(visit("/promo"), "https://example.com/2");
  EXPECT_EQ(visit("/other"), "https://example.com/lost");
}

TEST_F(Export, IsSafeInASpreadsheet) {
  postgres().sql(kAwkwardLinks);
  const std::string csv = cli({"export"}).out;
  for (const char* guarded : {"\n'007,", ",'@ana,", ",\"'=cmd()", "\n'-1/é,", ",'1e5,"}) {
    EXPECT_THAT(csv, HasSubstr(guarded));
  }
}

TEST_F(Export, PagesThroughAnOwnerOrADomain) {
  postgres().sql(
      "INSERT INTO links (domain, code, url, owner) SELECT (ARRAY['', 'go.example'])"
      "[1 + n % 2], n / 2, 'https://example.com/', CASE WHEN n < 4100 THEN 'ana' "
      "ELSE 'ben' END FROM generate_series(0, 4199) AS n");
  const auto count = [&](Arguments flags) {
    flags.insert(flags.begin(), "export");
    const std::vector<std::string> lines = lines_of(cli(flags).out);
    EXPECT_EQ(std::set(lines.begin(), lines.end()).size(), lines.size());
    return lines.size() - 1;
  };
  EXPECT_EQ(count({}), 4200U);
  EXPECT_EQ(count({"--owner", "ana"}), 4100U);
  EXPECT_EQ(count({"--domain", "s.example"}), 2100U);
  EXPECT_EQ(count({"--owner", "ben", "--domain", "go.example"}), 50U);
  EXPECT_EQ(count({"--owner", "nobody"}), 0U);
  EXPECT_THAT(cli({"export", "--owner", "nobody"}).err, HasSubstr("no links"));
  for (const char* command : {"export", "list", "stats"}) {
    const Outcome mistyped = cli({command, "--domain", "og.example"});
    EXPECT_EQ(mistyped.status, 1) << command;
    EXPECT_THAT(mistyped.err, HasSubstr("not one of the short domains")) << command;
    EXPECT_EQ(cli({command, "--domain", "default"}).out,
              cli({command, "--domain", "s.example"}).out);
  }
  const std::string code = postgres().value("SELECT min(code) FROM links WHERE domain = ''");
  for (const char* command : {"stats", "show"}) {
    EXPECT_EQ(cli({command, code, "--domain", "default"}).status, 0) << command;
  }
  postgres().sql("INSERT INTO links (domain, code, url) VALUES ('old.example', 'a', 'https://a/')");
  EXPECT_EQ(count({"--domain", "old.example"}), 1U);
  postgres().sql("DELETE FROM links WHERE domain = 'old.example'");

  // The first page has links of both domains, and the second starts within one.
  postgres().sql(
      "INSERT INTO click_totals (domain, code, owner, clicks) SELECT domain, code, owner, "
      "code::int * 100 + length(domain) + 1 FROM links WHERE code::int % 3 <> 1");
  for (const std::string& line : lines_of(cli({"export", "--format", "jsonl"}).out)) {
    const Json link = Json::parse(line);
    const std::size_t code = std::stoul(link["code"].get<std::string>());
    ASSERT_EQ(link["clicks"], code % 3 == 1 ? 0 : code * 100 + link.value("domain", "").size() + 1);
  }
}

TEST_F(Export, HasEachLinkOnceWhileOthersAreCreatedAmongThem) {
  const auto insert = [](const std::string& numbers) {
    return "INSERT INTO links (code, url) SELECT n, 'tel:1' FROM generate_series(" + numbers +
           ") n";
  };
  postgres().sql(insert("100000, 139998, 2"));
  // The export waits at the full pipe, with its next pages read, until the new links are there.
  const std::string out = run_ok(
      {"sh", "-c",
       R"("$0" export | { read -r header && "$1" -Xq "$EDGELINK_POSTGRES" -c "$2" && cat; })",
       program_path(), find_postgres_program("psql"), insert("100001, 139999, 200")},
      {.environment = {{"EDGELINK_POSTGRES", postgres().conninfo()}}});
  std::vector<int> codes;
  for (const std::string& line : lines_of(out)) {
    codes.push_back(std::stoi(line.substr(1)));
  }
  EXPECT_EQ(std::set(codes.begin(), codes.end()).size(), codes.size());
  EXPECT_EQ(std::ranges::count_if(codes, [](int code) { return code % 2 == 0; }), 20'000);
}

TEST_F(Export, FailsLoudlyOnAFullDiskOrANewerVersion) {
  const Outcome full = cli({"export", "--output", "/dev/full"});
  EXPECT_EQ(full.status, 1);
  EXPECT_THAT(full.err, HasSubstr("No space left"));

  const Outcome newer = import_text("code,url,edgelink_export\na,https://example.com/,4\n");
  EXPECT_EQ(newer.status, 1);
  EXPECT_THAT(newer.err, HasSubstr("version 4"));
}

}  // namespace
}  // namespace edgelink::test
