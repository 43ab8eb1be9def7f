#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/unit/import/read_text.hpp"

namespace edgelink::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(SqlDumps, ReadAlikeFromEachTool) {
  for (
      const char* dump : {
          R"(INSERT INTO `yourls_url` VALUES ('ab1','https://e.example/','It\'s','2020-01-02 03:04:05','192.0.2.1',4);)",
          "\xEF\xBB\xBF-- phpMyAdmin SQL Dump\r\n-- https://www.phpmyadmin.net/\r\nSET time_zone = "
          "\"+00:00\";\r\n"
          "INSERT INTO `links` (`clicks`, `keyword`, `url`, `title`, `timestamp`) VALUES\r\n"
          "(4, 0x616231, 'https://e.example/', 'It''s', '2020-01-02 03:04:05');\r\nCOMMIT;",
          "/*M!999999\\- enable the sandbox mode */\nCREATE TABLE IF NOT EXISTS y_url (url text, "
          "keyword "
          "varchar(200), title text, `timestamp` timestamp, clicks decimal(10,0), KEY ip (ip));\n"
          "CREATE TABLE y_log (shorturl text); INSERT INTO y_log VALUES ('\xFF\\\\'); # it's\n"
          "replace into db.y_url values (\"https://e.example/\", _binary 'ab1', X'49742773',\n"
          "'2020-01-02 03:04:05', '4')",
      }) {
    for (const std::size_t piece : {1, 4096}) {
      EXPECT_THAT(read_text(dump, {}, {}, piece).summary(),
                  ElementsAre("ab1|https://e.example/|2020-01-02 03:04:05|It's|4|"))
          << dump;
    }
  }
}

TEST(SqlDumps, AStatementHasNoLimitButARowHas) {
  std::string dump = "INSERT INTO yourls_url (keyword, url) VALUES ('long','" +
                     std::string(kMaxRowBytes, 'x') + "')";
  for (int i = 0; i < 20'000; ++i) {
    dump += ",('k" + std::to_string(i) + "','https://e.example/')";
  }
  const std::vector<std::string> rows = read_text(dump + ';').summary();
  ASSERT_EQ(rows.size(), 20'001U);
  EXPECT_THAT(rows.front(), HasSubstr("128 KiB"));
  EXPECT_EQ(rows.back(), "k19999|https://e.example/|");
}

TEST(SqlDumps, DamageIsReportedAndNeverCutsATarget) {
  const std::string start = "INSERT INTO yourls_url (keyword, url) VALUES ('a','u'),\n";
  for (const char* end : {"", "('b','https://e.exa", "('b','https://e.example/'"}) {
    EXPECT_THAT(read_text(start + end).summary(), ElementsAre("a|u|", HasSubstr("cut short")));
  }
  EXPECT_THAT(read_text(start + "('b',CONCAT('u','v')),('c'),('d','u');").summary(),
              ElementsAre("a|u|", HasSubstr("line 2: the row has an expression"),
                          HasSubstr("1 field"), "d|u|"));
  EXPECT_THAT(read_text(start + "('b','u');INSERT INTO old_url VALUES (1);").summary(),
              ElementsAre("a|u|", "b|u|", HasSubstr("\"old_url\" is skipped")));
  EXPECT_THAT([] { read_text("INSERT INTO posts VALUES (1);"); },
              ThrowsMessage<InputError>(HasSubstr("no rows of YOURLS's table")));
}

TEST(SqlDumps, ATitleIsWhatYourlsShowed) {
  const auto row_with = [](const std::string& title) {
    return read_text("INSERT INTO yourls_url (keyword,url,title) VALUES ('a','u?a&amp;b','" +
                     title + "')")
        .summary();
  };
  EXPECT_THAT(row_with("Q&amp;A &#8211; caf&eacute; &#x1F600; &#039;&lt;b&gt;&apos; &amp;lt;"),
              ElementsAre("a|u?a&amp;b|Q&A – café 😀 '<b>' &lt;|"));
  const std::string plain = "R&D; &amp &; &#; &#x; &#0; &#-5; &#xD800; &#x110000; &#12x; &";
  EXPECT_THAT(row_with(plain), ElementsAre("a|u?a&amp;b|" + plain + '|'));
}

TEST(SqlDumps, APluginsPasswordIsNoticed) {
  EXPECT_THAT(
      read_text("INSERT INTO yourls_url (keyword,url,password) VALUES ('a','u','x'),('b','u',NULL)")
          .summary(),
      ElementsAre(HasSubstr("password"), "b|u|"));
}

TEST(SqlDumps, AreNotSeenInOtherFiles) {
  EXPECT_EQ(read_text("code,url,title\na,https://a/,\"SQL:\nINSERT INTO x\"\n").format,
            Format::kCsv);
  EXPECT_EQ(read_text("create https://a/\n").format, Format::kApache);
}

}  // namespace
}  // namespace edgelink::test
