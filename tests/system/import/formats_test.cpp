#include "tests/system/import/import_test.hpp"

namespace edgelink::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class ImportFormats : public ImportTest {
 protected:
  // Imports into an empty table, and checks the format's name.
  Outcome import_sample(const std::string& name, const std::string& format, Arguments flags = {}) {
    forget_links();
    flags.insert(flags.begin(), {"import", source_path("tests/system/import/samples/" + name),
                                 "--rejects", files.path("rejects.csv")});
    const Outcome outcome = cli(flags);
    EXPECT_EQ(outcome.status, 0) << name << ": " << outcome.err;
    EXPECT_THAT(outcome.out, HasSubstr("of " + format + " in"));
    return outcome;
  }
};

constexpr const char* kDetails =
    "domain, code, url, created_at AT TIME ZONE 'UTC' AS created, "
    "expires_at AT TIME ZONE 'UTC' AS expires, title, tags::text, clicks";

TEST_F(ImportFormats, ShortenersKeepCodesDatesTitlesTagsAndClicks) {
  EXPECT_THAT(import_sample("plain.csv", "CSV").err, IsEmpty());
  EXPECT_THAT(stored("code, url"),
              ElementsAre("007|https://example.com/@1,2", "1e5|https://example.com/exponent",
                          "café|https://xn--bcher-kva.example/caf%C3%A9",
                          "docs/start|https://example.com/docs?a=1&b=2#top"));

  import_sample("shlink.csv", "Shlink CSV", {"--assume-public"});
  EXPECT_THAT(
      stored(kDetails),
      ElementsAre("|aB3xZ|https://example.com/spring|2021-03-04T09:15:00||Spring sale, week "
                  "one|{sale,print}|1204",
                  "go.example|café|https://example.com/menu|2022-11-20T08:00:00||Lunch "
                  "menu|{\"food, drink\"}|"));

  import_sample("shlink-importer.csv", "CSV");
  EXPECT_THAT(stored("domain, code, tags::text"), ElementsAre("|one|{red,blue}", "|two|"));

  import_sample("shlink-api.jsonl", "JSON Lines");
  EXPECT_EQ(
      stored(kDetails)[0],
      "|api1|https://example.com/a|2021-03-04T09:15:00|2090-01-01T00:00:00|From the API|{x}|12");
  EXPECT_THAT(stored("forward_query"), ElementsAre("true", "false"));

  EXPECT_THAT(import_sample("yourls.csv", "YOURLS CSV").err, HasSubstr("--time-zone"));
  EXPECT_EQ(stored(kDetails)[0],
            "|1a|https://example.com/first|2020-10-26T17:20:40||First post||4521");
  EXPECT_THAT(import_sample("yourls.csv", "YOURLS CSV", {"--time-zone", "America/New_York"}).err,
              IsEmpty());
  EXPECT_THAT(stored("created_at AT TIME ZONE 'UTC'"),
              ElementsAre("2020-10-26T21:20:40", "2021-02-03T09:05:06"));

  EXPECT_THAT(import_sample("yourls.sql", "SQL dump").err, IsEmpty());
  EXPECT_THAT(stored(kDetails),
              ElementsAre("|007|https://example.com/a_(b),c|2020-01-02T03:04:05||Zoë's \"page\"||4",
                          "|ab1|https://example.com/#top|2021-02-03T04:05:06||||"));

  import_sample("yourls-plugin.csv", "YOURLS CSV");
  EXPECT_THAT(stored("code, clicks"), ElementsAre("1a|45", "blog|"));

  EXPECT_THAT(import_sample("kutt.csv", "Kutt CSV").out, HasSubstr("(1 disabled or expired)"));
  EXPECT_EQ(stored(kDetails)[0],
            "|Kx7pQ2|https://example.com/team|2023-01-02T03:04:05.678|"
            "2090-05-16T12:00:00|Team page||33");

  EXPECT_THAT(import_sample("dub.csv", "Dub CSV", {"--assume-public"}).err,
              HasSubstr("ignores letter case"));
  EXPECT_THAT(
      stored("domain, code, tags::text, clicks, disabled_at"),
      ElementsAre("go.example|Launch|{news,\"social media\"}|1500|", "go.example|jobs/dev||3|"));

  import_sample("bitly.csv", "Bitly CSV");
  EXPECT_THAT(stored("code, url, clicks"), ElementsAre("3xYz9|https://example.com/offer|88",
                                                       "4aBc1|https://example.com/prices|2",
                                                       "offer|https://example.com/offer|"));
}

TEST_F(ImportFormats, RedirectFilesKeepTheirStatus) {
  constexpr const char* kRule = "domain, code, url, status, forward_query";
  import_sample("cloudflare.csv", "Cloudflare Bulk Redirects");
  EXPECT_THAT(stored(kRule), ElementsAre("|about|https://example.com/about|301|false",
                                         "|shop|https://example.com/shop|302|true",
                                         "go.example|help|https://example.com/help|308|false"));

  import_sample("_redirects", "Netlify _redirects");
  EXPECT_THAT(stored(kRule), ElementsAre("|café|https://example.com/cafe|302|true",
                                         "|forced|https://example.com/forced|301|true",
                                         "|home|https://example.com/|301|true"));

  EXPECT_THAT(import_sample("nginx.conf", "NGINX map").err, HasSubstr("ignores letter case"));
  EXPECT_THAT(stored("code, url"),
              ElementsAre("flyer|https://example.com/flyer#page-2", "one|https://example.com/1",
                          "q|https://example.com/search?q=a;b", "two|https://example.com/2"));

  import_sample("rewritemap.txt", "Apache RewriteMap");
  EXPECT_THAT(stored("code, url"),
              ElementsAre("007|https://example.com/bond", "docs/v2|https://example.com/v2#top"));
}

TEST_F(ImportFormats, ProtectedRowsNeverBecomeLiveLinks) {
  const Outcome outcome = import_text(
      "address,target,password,banned,maxVisits,validSince,status,active\n"
      "open,https://example.com/,NULL,f,,2020-01-01T00:00:00Z,Active,1\n"
      "secret,https://example.com/,$2a$12$abcdef,f,,,,\n"
      "banned,https://example.com/,,t,,,,\n"
      "limited,https://example.com/,,f,100,,,\n"
      "early,https://example.com/,,f,,2090-01-01T00:00:00Z,,\n"
      "odd,https://example.com/,,f,,,Flagged,\n"
      "cut,https://example.com/\n"
      "paused,https://example.com/,,f,,,Inactive,\n"
      "off,https://example.com/,,f,,,,0\n");
  EXPECT_EQ(outcome.status, kRejected);
  EXPECT_THAT(stored("code, disabled_by, starts_at > now()"),
              ElementsAre("early||true", "off|import|", "open||false", "paused|import|"));
  for (const char* reason : {"line 3: the link is protected by a password",
                             "line 4: the link was banned", "line 5: the link has a limit",
                             "line 7: status \"Flagged\"", "line 8: the row has 2 fields"}) {
    EXPECT_THAT(outcome.err, HasSubstr(reason));
  }
  EXPECT_FALSE(contains(outcome.err + outcome.out, "$2a$"));
}

TEST_F(ImportFormats, FlagsOverrideWhatIsRecognised) {
  const std::string file = "Ziel;Kürzel;Datum;title\n/preise;Preis;01/02/2024;x\n";
  Outcome outcome = import_text(file);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("--column"));

  Arguments flags{"--column",        "url=ziel",
                  "--column",        "code=Kürzel",
                  "--column",        "created_at=3",
                  "--ignore-column", "title",
                  "--owner",         "marketing",
                  "--domain",        "go.example",
                  "--relative-to",   "https://example.com/",
                  "--time-zone",     "+02:00"};
  outcome = import_text(file, flags);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("line 2 has the date \"01/02/2024\""));
  EXPECT_THAT(outcome.err, HasSubstr("--date-order"));
  EXPECT_EQ(link_count(), 0);

  flags.insert(flags.end(), {"--date-order", "dmy"});
  EXPECT_EQ(import_text(file, flags).status, 0);
  EXPECT_THAT(
      stored("domain, code, url, owner, created_at AT TIME ZONE 'UTC', title"),
      ElementsAre("go.example|Preis|https://example.com/preise|marketing|2024-01-31T22:00:00|"));

  forget_links();
  EXPECT_EQ(import_text("/a https://example.com/\n", {"--format", "netlify"}).status, 0);
  EXPECT_EQ(import_text("b\thttps://example.com/\tB\t2020-01-02 03:04:05\t::1\t9\n",
                        {"--format", "yourls"})
                .status,
            0);
  EXPECT_THAT(stored("code, status, clicks"), ElementsAre("a|301|", "b||9"));
  EXPECT_THAT(import_text("code,url\n", {"--domain", "other.example"}).err,
              HasSubstr("not one of the short domains"));
}

TEST_F(ImportFormats, ADumpSaysWhichZoneItsDatesAreIn) {
  const auto dump = [](const std::string& code, const std::string& zone) {
    return "SET time_zone = \"" + zone + "\";\nINSERT INTO yourls_url VALUES ('" + code +
           "','https://example.com/','','2020-01-02 03:00:00','',0);";
  };
  EXPECT_THAT(import_text(dump("a", "+02:00")).err, IsEmpty());
  EXPECT_THAT(import_text(dump("b", "+02:00"), {"--time-zone", "Asia/Tokyo"}).err, IsEmpty());
  EXPECT_THAT(import_text(dump("c", "SYSTEM")).err, HasSubstr("pass --time-zone"));
  EXPECT_THAT(stored("created_at AT TIME ZONE 'UTC'"),
              ElementsAre("2020-01-02T01:00:00", "2020-01-01T18:00:00", "2020-01-02T03:00:00"));
}

TEST_F(ImportFormats, ReadsGzipAndStandardInput) {
  const std::string packed = run_ok({"gzip"}, {.input = "code,url\n" + numbered_rows(0, 3)});
  EXPECT_EQ(cli({"import", "-"}, packed).status, 0);
  EXPECT_EQ(cli({"import"}, "code,url\n" + numbered_rows(3, 1)).status, 0);
  EXPECT_EQ(link_count(), 4);

  const std::string longer = run_ok({"gzip"}, {.input = "code,url\n" + numbered_rows(0, 20000)});
  const Outcome outcome = import_text(longer.substr(0, longer.size() / 3));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("cut short"));
  EXPECT_THAT(import_text(longer + numbered_rows(20000, 1)).err, HasSubstr("damaged"));
  EXPECT_EQ(link_count(), 4);
}

TEST_F(ImportFormats, GzipFromAPipeIsCheckedBeforeAnythingIsWritten) {
  const std::string pipe = files.path("pipe");
  run_ok({"mkfifo", pipe});
  const auto import_piped = [&](const std::string& bytes) {
    Process writer({"sh", "-c", "cat > \"$0\"", pipe}, {.input = bytes});
    return cli({"import", pipe});
  };
  const std::string packed = run_ok({"gzip"}, {.input = "code,url\n" + numbered_rows(0, 9000)});
  std::string wrong_checksum = packed;
  wrong_checksum.end()[-6] ^= 1;
  EXPECT_THAT(import_piped(wrong_checksum).err, HasSubstr("damaged"));
  EXPECT_EQ(link_count(), 0);
  EXPECT_EQ(import_piped(packed).status, 0);
  EXPECT_EQ(link_count(), 9000);
}

TEST_F(ImportFormats, AnImportThatStopsSaysWhatItHasDone) {
  const Outcome outcome =
      import_text("code,url\n" + numbered_rows(0, 2500) + "code,url,password\n");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, HasSubstr("then stopped"));
  EXPECT_EQ(link_count(), 2000);
}

}  // namespace
}  // namespace edgelink::test
