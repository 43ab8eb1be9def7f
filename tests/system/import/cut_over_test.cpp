#include "tests/harness/mock_server.hpp"
#include "tests/system/import/import_test.hpp"

namespace edgelink::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class CutOver : public ImportTest {
 protected:
  Json update(const std::string& file, Arguments flags = {}) {
    flags.insert(flags.end(), {"--update", "--json"});
    return Json::parse(import_text(file, flags).out);
  }

  void patch(const std::string& code, const Json& fields) {
    ASSERT_EQ(api()
                  .request({.method = "PATCH", .path = "/api/links/" + code, .body = fields.dump()})
                  .status,
              200);
  }
};

TEST_F(CutOver, AnUpdateEditsLinksAndCountsNoClickTwice) {
  import_text(
      "code,url,expires,tags,clicks,title\na,https://example.com/1,,x,10,Kept\n"
      "b,https://example.com/,,,0,\nc,https://example.com/,,,0,\n");
  EXPECT_EQ(edge().get("/a").location(), "https://example.com/1");
  postgres().sql("UPDATE click_totals SET clicks = clicks + 3");  // counted here
  const std::string later =
      "code,url,expires,tags,clicks,status\na,https://example.com/2,2090-01-01T00:00Z,y,15,\n"
      "b,https://example.com/,2020-01-01T00:00Z,,2,\nc,https://example.com/,,,0,disabled\n"
      "new,https://example.com/,,,1,\n";
  constexpr const char* kColumns = "code, url, tags::text, title, clicks, revision";
  const std::vector<std::string> before = stored(kColumns);
  const Json dry = update(later, {"--dry-run"});
  EXPECT_EQ(stored(kColumns), before);
  for (const Json& summary : {dry, update(later)}) {
    EXPECT_EQ(summary["imported"], 1);
    EXPECT_EQ(summary["updated"], 3);
    EXPECT_EQ(summary["clicks_added"], 7);
  }
  EXPECT_EQ(update(later)["unchanged"], 4);
  update("code,url,clicks\na,https://example.com/2,12\n");
  EXPECT_THAT(stored(kColumns),
              ElementsAre("a|https://example.com/2|{y}|Kept|18|2", "b|https://example.com/|||2|2",
                          "c|https://example.com/||||2", "new|https://example.com/|||1|1"));
  EXPECT_TRUE(eventually([&] { return edge().get("/a").location() == "https://example.com/2"; }));
  EXPECT_EQ(edge().get("/b").status, 410);
  EXPECT_EQ(edge().get("/c").status, 410);
}

TEST_F(CutOver, AnUpdateLeavesWhatWasDoneHere) {
  api().create("https://example.com/ours", {{"alias", "made"}});
  import_text(
      "code,url,status\nedited,https://example.com/1,\ntaken,https://example.com/1,\n"
      "restored,https://example.com/1,disabled\ntwice,https://example.com/1,\n");
  patch("edited", {{"url", "https://example.com/here"}});
  api().del("/api/links/taken");
  api().post("/api/links/restored/restore");
  const Json summary = update(
      "code,url,title,status\nedited,https://example.com/2,New,\ntaken,https://example.com/2,,\n"
      "restored,https://example.com/1,,disabled\nmade,https://example.com/2,,\n"
      "twice,https://example.com/1,,\ntwice,https://example.com/2,,\n");
  EXPECT_EQ(summary["kept"], 3);
  EXPECT_EQ(summary["rejected"], 2);
  EXPECT_THAT(summary["warnings"].dump(), HasSubstr("keeps its url"));
  EXPECT_THAT(
      stored("code, url, title, disabled_at IS NOT NULL"),
      ElementsAre("edited|https://example.com/here|New|false",
                  "made|https://example.com/ours||false", "restored|https://example.com/1||false",
                  "taken|https://example.com/1||true", "twice|https://example.com/1||false"));
}

TEST_F(CutOver, AnotherSystemsRowNeverTakesACodeOver) {
  import_text("code,url,created\na,https://example.com/1,2020-01-01T00:00Z\n", {"--owner", "ana"});
  EXPECT_EQ(update("code,url,created\na,https://example.com/2,2021-01-01T00:00Z\n")["rejected"], 1);
  EXPECT_EQ(update("code,url\na,https://example.com/2\n", {"--owner", "ben"})["rejected"], 1);
  EXPECT_EQ(update("code,url,created\na,https://example.com/2,2020-01-01T00:00Z\n")["updated"], 1);
  ASSERT_EQ(cli({"transfer", "ana", "sales"}).status, 0);
  EXPECT_EQ(update("code,url\na,https://example.com/3\n", {"--owner", "ben"})["rejected"], 1);
  EXPECT_EQ(update("code,url\na,https://example.com/3\n", {"--owner", "ana"})["updated"], 1);
}

TEST_F(CutOver, AFileThatWasCutNeverShortensATarget) {
  EXPECT_THAT(import_text("code,url\na,https://example.com/whole").err,
              HasSubstr("https://example.com/whole, which ends the file"));
  for (const std::string cut :
       {"https://example.com/wh", "https://exa", "https://example.com/new/pa"}) {
    EXPECT_EQ(update("code,url\na," + cut)["rejected"], 1);
  }
  EXPECT_EQ(update("code,url\na,https://example.com/whole")["unchanged"], 1);
  EXPECT_EQ(update("code,url\na,https://example.com/wh\n")["updated"], 1);
}

TEST_F(CutOver, VerifyListsEachLinkThatAnEdgeAnswersDifferently) {
  publish_domains();
  const MockServer target;
  const std::string same = "code,url,domain,expires,starts_at,status\ncafé!," + target.url("/a") +
                           ",go.example,,,\npast,https://example.com/,,2020-01-01T00:00Z,,\n"
                           "early,https://example.com/,,,2090-01-01T00:00Z,\n"
                           "chain,https://go.example/café,,,,\n";
  import_text(same + "moved,https://example.com/1,,,,\nlasting,https://example.com/,,,,302\n");
  edge_options.server = "access_log " + files.path("access.log") + ";";
  const Outcome agreed = import_text(same, {"--verify", edge().url()});
  EXPECT_EQ(agreed.status, 0) << agreed.out << agreed.err;
  const Outcome outcome =
      import_text(same +
                      "moved,https://example.com/2,,,,\nlasting,https://example.com/,,,,301\n"
                      "missing,https://example.com/,,,,\n",
                  {"--verify", edge().url()});
  EXPECT_EQ(outcome.status, kRejected);
  EXPECT_THAT(lines_of(outcome.out),
              ElementsAre("line 6: https://s.example/moved answers 302 to https://example.com/1, "
                          "instead of a redirect to https://example.com/2",
                          AllOf(HasSubstr("lasting answers 302"), HasSubstr("instead of 301")),
                          HasSubstr("missing answers 404"), HasSubstr("Read 7 rows"),
                          "The edge agrees on 4, and differs on 3."));
  EXPECT_EQ(link_count(), 6);
  EXPECT_TRUE(target.requests().empty());
  EXPECT_TRUE(
      eventually([&] { return count_of(read_file(files.path("access.log")), "\"HEAD ") == 11; }));

  const MockServer fallback([](const Request&) {
    return Response{.status = 302,
                    .headers = {{"Location", "https://example.com/"}, {"Edgelink-Fallback", "1"}}};
  });
  EXPECT_THAT(import_text("code,url\na,https://example.com/\n", {"--verify", fallback.url()}).out,
              HasSubstr("answered by the old system"));
}

}  // namespace
}  // namespace edgelink::test
