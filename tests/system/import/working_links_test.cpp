#include "tests/system/import/import_test.hpp"

namespace edgelink::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// A link that worked at its source works here.
using ImportKeeps = ImportTest;

TEST_F(ImportKeeps, ChainsInAnyOrderAndAnyBatch) {
  const std::string file =
      "code,url,expires,forward_query\n"
      "c,https://s.example/cal#week,,\n"
      "cal,https://go.example/calendar?tz=utc,,\n"
      "ping,https://s.example/pong,,\npong,https://s.example/ping/,,\n"
      "lost,https://s.example/nowhere,,\n" +
      replaced(numbered_rows(0, 2000), "\n", ",,\n") +
      "https://go.example/calendar,https://example.com/cal?v=1,2090-01-01T00:00Z,true\n"
      "later,https://S.example/n1,,\n";
  const Outcome dry = import_text(file, {"--dry-run"});
  const Outcome real = import_text(file);
  for (const Outcome& outcome : {dry, real}) {
    EXPECT_THAT(outcome.out, AllOf(HasSubstr("2,004"), HasSubstr("3 rejected")));
    EXPECT_THAT(outcome.err,
                AllOf(HasSubstr("/pong\" starts a loop"), HasSubstr("/nowhere\" is unknown")));
  }
  postgres().sql("DELETE FROM links WHERE code LIKE 'n%'");
  EXPECT_THAT(stored("code, url, expires_at IS NOT NULL"),
              ElementsAre("c|https://example.com/cal?v=1&tz=utc#week|true",
                          "cal|https://example.com/cal?v=1&tz=utc|true",
                          "later|https://example.com/1|false",
                          "calendar|https://example.com/cal?v=1|true"));
}

TEST_F(ImportKeeps, ARuleThatLeadsToAShortLink) {
  const std::string rules = R"("rules":[{"when":{"os":["ios"]},"url":"https://s.example/b"}]})";
  import_text(R"({"code":"a","url":"https://s.example/c",)" + rules + '\n' +
              R"({"code":"b","url":"https://example.com/b"})" + '\n' +
              R"({"code":"c","url":"https://example.com/c"})");
  EXPECT_EQ(stored("url, rules #>> '{0,url}'").at(0),
            "https://example.com/c|https://example.com/b");
}

TEST_F(ImportKeeps, ALinkWithABadTitleCountDateOrTag) {
  std::string title = "x";
  while (title.size() < 1100)
    title += "é";
  const Outcome outcome = import_text(
      "code,url,title,clicks,created,tags,expires\n"
      "a,https://example.com/," +
          title + ",many,soon,ok|" + std::string(101, 't') +
          ",\n"
          "b,https://example.com/,Zo\xC3,7,2020-01-01T00:00Z,,\n"
          "c,https://example.com/,,,,,soon\n",
      {"--encoding", "utf-8"});
  EXPECT_THAT(stored("code, octet_length(title), clicks, tags::text"),
              ElementsAre("a|999||{ok}", "b|2|7|"));
  for (const char* told :
       {"warning: line 2: title", "warning: line 2: clicks \"many\"", "warning: line 2: created_at",
        "warning: line 2: tags", "warning: line 3: title", "\nline 4: expires_at \"soon\""}) {
    EXPECT_THAT(outcome.err, HasSubstr(told));
  }
}

TEST_F(ImportKeeps, CodesAsTheyWerePrinted) {
  const std::vector<std::string> codes{"q&a", "tom's", "a+b", "sale!", "v1.", "admin", "login"};
  std::string file = "code,url\nwow!,https://example.com/loud\nc++,https://example.com/\n" +
                     numbered_rows(0, 2000) + "wow,https://example.com/quiet\n";
  for (std::size_t i = 0; i < codes.size(); ++i) {
    file += codes[i] + ",https://example.com/" + std::to_string(i) + '\n';
  }
  EXPECT_THAT(import_text(file).err,
              AllOf(HasSubstr("\"admin\" is reserved. To keep it, pass --allow-reserved"),
                    HasSubstr("line 2: code \"wow!\" already exists as \"wow\" with another"),
                    HasSubstr("line 3: code \"c++\"")));
  EXPECT_THAT(import_text(file, {"--allow-reserved"}).out, HasSubstr("\n2 imported"));
  for (std::size_t i = 0; i < codes.size(); ++i) {
    EXPECT_EQ(edge().get("/" + codes[i]).location(), "https://example.com/" + std::to_string(i));
  }
  EXPECT_EQ(edge().get("/wow").location(), "https://example.com/quiet");
}

TEST_F(ImportKeeps, WhatEachProductDidByDefault) {
  EXPECT_THAT(import_text("old.example/guide,https://new.example/guide,302,TRUE,FALSE,TRUE,FALSE\n"
                          "old.example/d,https://new.example/docs,302,FALSE,FALSE,TRUE,TRUE\n")
                  .err,
              HasSubstr("only its exact path"));
  EXPECT_THAT(import_text("/netlify https://example.com/\n", {"--format", "netlify"}).err,
              HasSubstr("--status 302"));
  import_text("/pages https://example.com/\n", {"--format", "netlify", "--status", "302"});
  import_text(
      "createdAt,shortUrl,longUrl,title,tags,visits\n"
      ",https://s.example/promo,https://example.com/?utm_source=print&a=1,,\"a,b\",0\n",
      {"--assume-public"});
  import_text("Short link,Destination URL\nhttps://s.example/dub,https://example.com/\n",
              {"--assume-public"});
  import_text("/n https://example.com/v2\n/n/* https://example.com/v2/:splat\n");
  EXPECT_EQ(
      postgres().value("SELECT string_agg(code, ' ' ORDER BY code) FROM links WHERE forward_path"),
      "d n");
  postgres().sql("DELETE FROM links WHERE forward_path");
  EXPECT_THAT(stored("code, status, forward_query, replace_query, tags::text"),
              ElementsAre("dub||true|true|", "guide|302|true|false|", "netlify|301|true|false|",
                          "pages|302|true|false|", "promo||true|true|{a,b}"));
  EXPECT_EQ(edge().get("/promo?utm_source=sms").location(),
            "https://example.com/?utm_source=sms&a=1");
}

TEST_F(ImportKeeps, TargetsAsABrowserResolvedThem) {
  import_text("/old page/new;\n/a/b ../up.html;\n/a/c next;\n/cdn //cdn.example/x;\n",
              {"--relative-to", "https://example.com"});
  const Outcome outcome = import_text(
      "code,url\nslash,https://example.com/a\\b?c\\d\nbare,example.com\nt,https://example.com/{{if "
      ".Path}}\n",
      {"--relative-to", "https://example.com"});
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("must be an absolute URL"), HasSubstr("is a template")));
  EXPECT_THAT(stored("url"),
              ElementsAre("https://example.com/up.html", "https://example.com/a/next",
                          "https://cdn.example/x", "https://example.com/page/new",
                          "https://example.com/a/b?c\\d"));
}

TEST_F(ImportKeeps, TwoHostsApartUnlessToldOtherwise) {
  const std::string file =
      "short_url,url\na.example/1,https://example.com/\nb.example/2,https://example.com/\n";
  EXPECT_THAT(import_text(file).err, HasSubstr("--domain b.example=NEW"));
  EXPECT_EQ(import_text(file, {"--domain", "a.example=default"}).status, 1);
  EXPECT_EQ(link_count(), 0);
  EXPECT_EQ(import_text(file, {"--domain", "b.example=go.example"}).status, 0);
  EXPECT_THAT(stored("domain, code"), ElementsAre("|1", "go.example|2"));
}

TEST_F(ImportKeeps, EverySpellingOnADomainThatIgnoresCase) {
  const std::string map =
      "/Promo https://example.com/1;\n/Same https://example.com/;\n"
      "/SAME https://example.com/;\n/PROMO https://example.com/2;\n";
  EXPECT_THAT(import_text(map, {"--dry-run"}).err,
              HasSubstr("edgelink domains set s.example --ignore-case"));
  ASSERT_EQ(cli({"domains", "set", "s.example", "--ignore-case"}).status, 0);
  const Outcome outcome = import_text(map);
  EXPECT_EQ(outcome.status, kRejected);
  EXPECT_THAT(lines_of(outcome.err),
              ElementsAre(HasSubstr("line 4: code \"PROMO\" is also on line 1 as \"Promo\" with "
                                    "another target. Its domain ignores case")));
  EXPECT_THAT(stored("code"), ElementsAre("promo", "same"));
  EXPECT_EQ(edge().get("/pRoMo").location(), "https://example.com/1");
  EXPECT_THAT(import_text("code,url\nSaMe,https://example.com/3\n").err,
              HasSubstr("\"SaMe\" already exists as \"same\""));
}

TEST_F(ImportKeeps, NoTargetThatBreaksThePolicy) {
  service_options.settings += "[abuse]\nallowed_schemes = ['mailto']\nblocklists = ['" +
                              files.write("blocked.txt", "bad.example\n") + "']\n";
  const Outcome outcome = import_text(R"({"code":"mail","url":"mailto:a@example.com"}
{"code":"tel","url":"tel:123"}
{"code":"ruled","url":"https://example.com/","rules":[{"when":{"os":["ios"]},"url":"https://bad.example/"}]}
{"code":"early","url":"https://bad.example/","starts_at":"2090-01-01T00:00:00Z"}
{"code":"odd","url":"https://example.com/","rules":[{"when":{"moon":["full"]},"url":"https://example.com/"}]}
{"code":"past","url":"https://example.com/","expires":"2020-01-01T00:00Z","expired_url":"https://bad.example/"}
{"code":"off","url":"javascript:1","disabled":true}
)");
  EXPECT_THAT(stored("code, url"), ElementsAre("mail|mailto:a@example.com"));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("line 3: rules[0].url is on a blocklist"),
                                 HasSubstr("line 4: url is on a blocklist"), HasSubstr("moon"),
                                 HasSubstr("line 6: expired_url is on a blocklist")));
}

}  // namespace
}  // namespace edgelink::test
