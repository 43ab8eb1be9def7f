#include <filesystem>
#include <fstream>
#include <future>

#include "tests/system/import/import_test.hpp"

namespace edgelink::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ImportRejects = ImportTest;

TEST_F(ImportRejects, ACommaNeverCutsATargetShort) {
  const Outcome outcome = import_text(
      "\xEF\xBB\xBF"
      "code,url\r\n007,\"https://example.com/@1,2\"\r\nbad,https://example.com/@1,2\r\n");
  EXPECT_EQ(outcome.status, kRejected);
  EXPECT_THAT(rejects(), HasSubstr("\r\n3,\"the row has 3 fields"));
  EXPECT_THAT(rejects(), HasSubstr("\"bad,https://example.com/@1,2\"\r\n"));

  EXPECT_EQ(import_text("code;url\nsemi;https://example.com/@1,2\n").status, 0);
  EXPECT_THAT(stored("code, url"),
              ElementsAre("007|https://example.com/@1,2", "semi|https://example.com/@1,2"));
  EXPECT_EQ(rejects(), "") << "a clean run leaves no stale rejects";
}

TEST_F(ImportRejects, BadRowsAreReportedAndTheRestImported) {
  postgres().insert_link("taken", "https://example.com/first");
  const std::string file =
      "code,url\na,https://example.com/a\nb,not a url\nc,https://example.com/c\n"
      "taken,https://example.com/second\ne,https://example.com/e\n";
  Outcome outcome = import_text(file);
  EXPECT_EQ(outcome.status, kRejected);
  EXPECT_THAT(outcome.out, HasSubstr("3 imported, 0 already there, 2 rejected"));
  EXPECT_THAT(outcome.out, HasSubstr(files.path("links.csv.rejects.csv")));
  EXPECT_THAT(
      lines_of(rejects()),
      ElementsAre(HasSubstr("line,reason,row"), ::testing::StartsWith("3,"),
                  ::testing::StartsWith("5,\"code \"\"taken\"\" already exists with another")));
  EXPECT_EQ(stored("code, url").back(), "taken|https://example.com/first");

  outcome = import_text(file);
  EXPECT_THAT(outcome.out, HasSubstr("0 imported, 3 already there, 2 rejected"));
  EXPECT_EQ(import_text(file, {"--rejects", files.path("links.csv")}).status, 2);
  EXPECT_EQ(read_file(files.path("links.csv")), file);
}

TEST_F(ImportRejects, RowsPassTheChecksOfTheApi) {
  service_options.settings +=
      "[abuse]\nblocklists = ['" + files.write("blocked.txt", "bad.example\n") + "']\n";
  const Outcome outcome = import_text(
      "code,url,title\n"
      "one,https://S.EXAMPLE:443/one,\n"
      "listed,https://www.bad.example/,\n"
      "script,javascript:alert(1),\n"
      "API,https://example.com/,\n"
      "two words,https://example.com/,\n"
      "long,https://example.com/" +
      std::string(8000, 'x') +
      ",\n"
      "fine,https://example.com/,\\N\t'); DROP TABLE links; --\n");
  for (const char* reason :
       {"line 2: url must not lead to this shortener", "line 3: url is on a blocklist",
        "line 4: url", "line 5: code \"API\" is reserved", "line 6: code",
        "line 7: url is longer"}) {
    EXPECT_THAT(outcome.err, HasSubstr(reason));
  }
  EXPECT_THAT(stored("code, title"), ElementsAre("fine|\\N\t'); DROP TABLE links; --"));
}

TEST_F(ImportRejects, ARowNeverChangesALinkThatExists) {
  import_text("code,url,title,clicks\na,https://example.com/,Old,5\nb,https://example.com/,,0\n");
  postgres().disable_link("a");
  const Outcome outcome = import_text(
      "code,url,title,clicks,status\na,https://example.com/,New,9,active\n"
      "b,https://example.com/,,0,disabled\n");
  EXPECT_THAT(outcome.err, HasSubstr("line 3: code \"b\" already exists and is live"));
  EXPECT_THAT(outcome.err, HasSubstr("keep their own owner, expiry, title and tags"));
  EXPECT_THAT(stored("code, title, clicks, disabled_at IS NOT NULL"),
              ElementsAre("a|Old|5|true", "b|||false"));
}

TEST_F(ImportRejects, ADryRunReportsWhatARealRunDoes) {
  postgres().insert_link("n1", "https://example.com/other");
  postgres().insert_link("n2", "https://example.com/2");
  // Repeats in the same batch and in a later one.
  const std::string file = "code,url\n" + numbered_rows(0, 10) + "n3,https://example.com/again\n" +
                           numbered_rows(10, 2500) + "n4,https://example.com/again\n" +
                           numbered_rows(5, 1) + "x,nowhere\n";
  const std::string head = postgres().value("SELECT seq FROM link_log_head");
  const Outcome dry = import_text(file, {"--dry-run", "--json"});
  EXPECT_EQ(dry.status, kRejected);
  EXPECT_EQ(link_count(), 2);
  EXPECT_EQ(postgres().value("SELECT seq FROM link_log_head"), head);
  EXPECT_FALSE(std::filesystem::exists(files.path("links.csv.rejects.csv")));

  const Outcome real = import_text(file, {"--json"});
  EXPECT_EQ(dry.err, real.err);
  EXPECT_THAT(real.err, HasSubstr("line 12: code \"n3\" is also on line 5 with another target"));
  for (const Outcome* outcome : {&dry, &real}) {
    const Json summary = Json::parse(outcome->out);
    EXPECT_EQ(summary["imported"], 2508);
    EXPECT_EQ(summary["unchanged"], 2);
    EXPECT_EQ(summary["rejected"], 4);
  }
  EXPECT_EQ(postgres().value("SELECT url FROM links WHERE code = 'n3'"), "https://example.com/3");
}

TEST_F(ImportRejects, ADomainThatChangesMeanwhileStopsTheImport) {
  const std::string path = files.path("pipe");
  run_ok({"mkfifo", path});
  ASSERT_EQ(link_count(), 0);
  auto importing = std::async(std::launch::async, [&] { return cli({"import", path}); });
  {
    std::ofstream pipe(path);
    pipe << "code,url\n" << numbered_rows(0, 5000) << std::flush;
    wait_until("a batch", [&] { return link_count() > 0; });
    // On Citus, the change is refused until that batch has left the outbox.
    wait_until("the change",
               [&] { return cli({"domains", "set", "s.example", "--ignore-case"}).status == 0; });
    pipe << "Sale,https://example.com/\n";
  }
  const Outcome outcome = importing.get();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("s.example ignores case"));
  EXPECT_EQ(link_count(), 4000);
}

TEST_F(ImportRejects, ATerminalGetsAProgressBar) {
  const std::string command =
      program_path() + " import " + files.write("links.csv", "code,url\n" + numbered_rows(0, 10));
  const std::string shown = run_ok({"script", "-qec", command, "/dev/null"},
                                   {.environment = {{"EDGELINK_POSTGRES", postgres().conninfo()}}});
  EXPECT_THAT(shown, HasSubstr("] 100%  10 rows"));
  EXPECT_THAT(shown, HasSubstr("left\x1b[K\r\x1b[KRead 10 rows"));
}

}  // namespace
}  // namespace edgelink::test
