#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <tuple>

#include "tests/harness/text.hpp"
#include "tests/unit/import/read_text.hpp"

namespace edgelink::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using ::testing::ThrowsMessage;

const std::string kClean = "code,url,title\n007,https://e.example/a,Zoë\nb,https://e.example/b,x\n";

std::string as_utf16(std::u16string_view text, bool little_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    const auto low = static_cast<char>(unit);
    const auto high = static_cast<char>(unit >> 8);
    bytes.append({little_endian ? low : high, little_endian ? high : low});
  }
  return bytes;
}

auto stops_with(const char* cause) {
  return ThrowsMessage<InputError>(HasSubstr(cause));
}

TEST(SavedFiles, ReadLikeTheCleanOne) {
  const std::u16string wide =
      u"code\turl\ttitle\r\n007\thttps://e.example/a\tZoë\r\nb\thttps://e.example/b\tx";
  for (const std::string& saved : {
           kClean,
           "\xEF\xBB\xBF" + kClean,
           replaced(kClean, "\n", "\r\n"),
           replaced(kClean, "\n", "\r"),
           replaced(kClean, "\n", ",\n,,,\n \n"),
           replaced(kClean, ",", ";"),
           replaced(kClean, ",", " , "),
           replaced(kClean, "code,url,title", " Short Code ,\"LONG_URL\",Title"),
           replaced(kClean, "\nb,", "\n# a comment\ncode,url,title\nb,"),
           replaced(kClean, "\n", ";;\n"),
           "sep=|\n" + replaced(kClean, ",", "|"),
           "Links of https://s.example, \"spring\n\n# code,url\n" + kClean,
           std::string("007,https://e.example/a,Zoë\ncode,url,title\nb,https://e.example/b,x"),
           as_utf16(u"\uFEFF" + wide, true),
           as_utf16(u"\uFEFF" + wide, false),
       }) {
    for (const std::size_t piece : {1, 4096}) {
      EXPECT_THAT(read_text(saved, {}, {}, piece).summary(),
                  ElementsAre("007|https://e.example/a|Zoë|", "b|https://e.example/b|x|"))
          << saved;
    }
  }
}

TEST(SavedFiles, AnEncodingIsNamedAndNeverGuessed) {
  const std::string czech =
      "code,url\ntea,https://example.com/\xE8"
      "aj\n";
  EXPECT_THAT([&] { read_text(czech); }, stops_with("line 2 is not UTF-8"));
  EXPECT_EQ(read_text(czech, {}, "windows-1250").rows[0][Field::kUrl], "https://example.com/čaj");
  EXPECT_THAT([] { read_text("code,url,G\xFCltig bis\n"); }, stops_with("--encoding windows-1252"));
  EXPECT_THAT([] { read_text("INSERT INTO y_url (keyword,url) VALUES\n('a','\xE8');"); },
              stops_with("line 2 is not UTF-8"));
  const std::string unmarked = as_utf16(u"code,url\na,https://e.example/", true);
  EXPECT_THAT([&] { read_text(unmarked); }, stops_with("--encoding utf-16le"));
  EXPECT_THAT(read_text(unmarked, {}, "utf-16le").summary(), ElementsAre("a|https://e.example/|"));
  EXPECT_THAT([&] { read_text(unmarked + 'x', {}, "utf-16le"); }, stops_with("line 2 is not in"));
  EXPECT_THAT([] { read_text(as_utf16(u"\uFEFFcode,url\n\na,x\xD800y\n", true)); },
              stops_with("line 3 is not in the encoding UTF-16LE"));
  EXPECT_THAT([] { read_text(kClean, {}, "klingon"); }, stops_with("klingon is unknown"));
  EXPECT_THAT([] { read_text("PK\3\4 and so on"); }, stops_with("save or extract it as CSV"));
}

TEST(SavedFiles, AnEncodingHasTheNameAndTheTableThatIconvGivesIt) {
  for (const auto& [encoding, bytes, text] : {std::tuple{"ISO-8859-16", "\xAA\xFE", "Șț"},
                                              {"latin10", "\xBA", "ș"},
                                              {"KOI8-T", "\x80", "қ"},
                                              {"CP932", "\x95\x5C\x7E", "表~"},
                                              {"ISO-2022-JP", "\x1B$B$\"\x1B(B", "あ"},
                                              {"windows-1258", "Ha\xCC No", "Hà No"}}) {
    for (const std::size_t piece : {1, 4096}) {
      const std::string file = "code,url,title\na,https://e.example/" + std::string(64, 'a') + ',';
      EXPECT_EQ(read_text(file + bytes, {}, encoding, piece).rows.at(0)[Field::kTitle], text)
          << encoding;
    }
  }
}

TEST(SavedFiles, AStrayQuoteCostsOnlyItsOwnRow) {
  const ReadText read = read_text(
      "code,url,title\na,https://a/,\"two\nlines, \"\"quoted\"\"\"\nb,https://b/,\"open\n"
      "c,https://c/,5\" disk\nd,https://d/,\"x\"y\ne,https://e/,\"open\nf,https://f/\n");
  EXPECT_THAT(
      read.summary(),
      ElementsAre("a|https://a/|two\nlines, \"quoted\"|", StartsWith("line 4: the row has a quote"),
                  "c|https://c/|5\" disk|", StartsWith("line 6: the row has text after"),
                  StartsWith("line 7: the row has a quote"), "f|https://f/|"));
  EXPECT_THAT(read_text("code,url,title\na,https://a/,\"x\nb,https://b/,5\"\n").summary(),
              ElementsAre(HasSubstr("stray quote")));
  EXPECT_THAT(read_text("url,code,title\nhttps://a/,a,\"x\nhttps://b/,b,5\"\n").summary(),
              ElementsAre(HasSubstr("stray quote")));
}

TEST(SavedFiles, AnEmptyLastCellDoesNotHideACommaInATarget) {
  EXPECT_THAT(read_text("code,url,title\na,https://a/@1,2,\nb,https://b/,x\nc,https://c/,\n"
                        "d,\"https://d/@1,2\",x,\ne,https://e/\n")
                  .summary(),
              ElementsAre(HasSubstr("needs quotes"), "b|https://b/|x|", "c|https://c/|",
                          "d|https://d/@1,2|x|", "e|https://e/|"));
  EXPECT_THAT(read_text("code,url,title\na,https://a/,x,\nb,https://b/@1,2,,\n").summary(),
              ElementsAre("a|https://a/|x|", HasSubstr("needs quotes")));
}

TEST(SavedFiles, NorDoesAMissingOrUnnamedCell) {
  EXPECT_THAT(
      read_text("code,url,title,tags\na,https://a/@48.85,2.35\nb,https://b/,Menu\n").summary(),
      ElementsAre(HasSubstr("needs quotes"), "b|https://b/|Menu|"));
  EXPECT_THAT(read_text("code,url,,notes\na,https://a/@1,2,\n").summary(),
              ElementsAre(HasSubstr("needs quotes")));
}

TEST(SavedFiles, TabSeparatedTextNeedNotBeQuoted) {
  EXPECT_THAT(read_text("code\turl\ttitle\tclicks\na\thttps://a/\t\"Hi\" she said\t\n").summary(),
              ElementsAre("a|https://a/|\"Hi\" she said|"));
}

TEST(SavedFiles, ATitleIsNotTheHeaderOfColumnsChosenByNumber) {
  const FormatChoices numbered{.columns = {.chosen = {{Field::kCode, "1"}, {Field::kUrl, "2"}}}};
  EXPECT_THAT(
      read_text("Links,Stand 2024,Marketing\nKürzel,Ziel,Passwort\na,https://a/,geheim\n", numbered)
          .summary(),
      ElementsAre(HasSubstr("password")));
}

TEST(SavedFiles, NorIsARowWithARelativeTarget) {
  const FormatChoices numbered{.columns = {.chosen = {{Field::kCode, "1"}, {Field::kUrl, "2"}}}};
  for (const std::string header : {"Alt,Neu\n", ""}) {
    EXPECT_THAT(read_text(header + "/a,/x\n/forgot-password,/reset\n", numbered).summary(),
                ElementsAre("/a|/x|", "/forgot-password|/reset|"));
  }
}

TEST(SavedFiles, ARowMayLeaveOffItsLastTitle) {
  EXPECT_THAT(read_text("code\turl\tclicks\ttitle\na\thttps://a/\t42\n").summary(),
              ElementsAre("a|https://a/|42|"));
  EXPECT_THAT(read_text("code,url,date,title\na,https://a/,2024-01-05\n").summary(),
              ElementsAre("a|https://a/|2024-01-05|"));
}

TEST(SavedFiles, APrivateColumnIsAFlag) {
  EXPECT_THAT(read_text("code,url,private\na,u,on\nb,u,off\n").summary(),
              ElementsAre(HasSubstr("private"), "b|u|"));
}

TEST(SavedFiles, ASecondColumnForTheStateIsHeeded) {
  EXPECT_THAT(read_text("code,url,status,state\na,u,301,disabled\nb,u,301,Active\n").summary(),
              ElementsAre(HasSubstr("not known to be live"), "b|u|301|"));
  EXPECT_THAT([] { read_text("code,url,Expires,Expiry (UTC)\n"); }, stops_with("column 4"));
  EXPECT_THAT([] { read_text("1,a,,,https://a/\n", {.format = Format::kKutt}); },
              stops_with("needs its header"));
}

TEST(SavedFiles, EitherEndOfALinkMayBeCalledLink) {
  const std::string file = "Link,URL\nhttps://a/page,https://s/a\n";
  EXPECT_THAT([&] { read_text(file); }, stops_with("--column url=link"));
  for (const auto& [name, target] : {std::pair{"link", "https://a/page"}, {"url", "https://s/a"}}) {
    EXPECT_EQ(
        read_text(file, {.columns = {.chosen = {{Field::kUrl, name}}}}).rows.at(0)[Field::kUrl],
        target);
  }
  EXPECT_EQ(read_text("Link,Destination,Source URL\ns.example/a,u,https://b/post\n")
                .rows.at(0)[Field::kShortLink],
            "s.example/a");
}

TEST(SavedFiles, ACloudflareListIsKnownByMostOfItsRows) {
  EXPECT_EQ(read_text("s.example,https://a/\ns.example/b,https://b/\n").format,
            Format::kCloudflare);
  EXPECT_EQ(read_text("a.pdf/x,https://a/\nb,https://b/\nc,https://c/\n").format, Format::kCsv);
  EXPECT_THAT(read_text("source_url,target_url,status_code\ns.example/a,https://a/,\n").summary(),
              ElementsAre("s.example/a|https://a/|"));
  EXPECT_THAT([] { read_text("http://old.example/1aB,https://example.com/a,1\n"); },
              stops_with("--column"));
}

TEST(SavedFiles, AJoinedTableWithOtherColumnsStopsTheImport) {
  EXPECT_THAT([] { read_text(kClean + "code,url,password\nc,https://c/,hunter2\n"); },
              stops_with("line 4 is a header with other columns"));
  EXPECT_EQ(read_text(kClean + "Code,URL,Title,\nc,https://c/,x\n").summary().back(),
            "c|https://c/|x|");
}

TEST(SavedFiles, ProtectionIsNoticedUnderOtherNames) {
  for (const std::string name : {"Password (optional)", "link_password", "has_password", "Passcode",
                                 "secret_key", "banned_at", "Passwort", "Mot de passe", "PIN",
                                 "ПАРОЛЬ", "CONTRASEÑA", "Suspended", "is_expired"}) {
    const ReadText read = read_text("code,url," + name + "\na,https://a/,x1\nb,https://b/,\n");
    EXPECT_THAT(read.summary(), ElementsAre(StartsWith("line 2: the link"), "b|https://b/|"))
        << name;
  }
}

TEST(SavedFiles, APasswordMayBeAWordForNothing) {
  const auto summary_with = [](const std::string& password) {
    return read_text("code,url,password\na,https://a/," + password + "\n").summary();
  };
  for (const std::string password : {"none", "Never", "off", "n/a", "[]"}) {
    EXPECT_THAT(summary_with(password), ElementsAre(HasSubstr("password"))) << password;
  }
  for (const std::string absent : {"", "NULL", "\\N", "FALSE", "No", "0"}) {
    EXPECT_THAT(summary_with(absent), ElementsAre("a|https://a/|")) << absent;
  }
}

TEST(SavedFiles, AnExpiryUnderAnUnknownNameIsNotLeftOut) {
  for (const std::string name : {"Expires (PST)", "link_expiration", "Ablaufdatum", "GÜLTIG BIS"}) {
    const std::string file = "code,url," + name + "\na,https://a/,2020-01-01\n";
    EXPECT_THAT([&] { read_text(file); }, stops_with("--column expires_at=3")) << name;
    EXPECT_EQ(read_text(file, {.columns = {.chosen = {{Field::kExpiresAt, "3"}}}})
                  .rows.at(0)[Field::kExpiresAt],
              "2020-01-01");
    EXPECT_THAT(read_text(file, {.columns = {.ignored = {"3"}}}).summary(),
                ElementsAre("a|https://a/|"));
  }
}

TEST(SavedFiles, AnExportThatHidesProtectionsNeedsConsent) {
  for (const char* file : {"Short link,Destination URL\nhttps://s/a,https://a/\n",
                           "shortCode,longUrl,visits\na,https://a/,1\n"}) {
    EXPECT_THAT([&] { read_text(file); }, stops_with("--assume-public"));
    EXPECT_TRUE(read_text(file, {.assume_public = true}).rows.at(0).merges_queries);
  }
  EXPECT_FALSE(read_text("short_url,long_url\npay,https://a/\n").rows.at(0).merges_queries);
}

TEST(SavedFiles, AByteOrderMarkIsDroppedOnlyWhereAFileStarts) {
  EXPECT_THAT(read_text("code,url,title\n\uFEFFcode,url,title\na,u,\"x\n\uFEFFy\"\n").summary(),
              ElementsAre("a|u|x\n\uFEFFy|"));
}

TEST(SavedFiles, JsonInsideACellIsOnlyText) {
  EXPECT_THAT(read_text("code,url,title\na,u,\"x\n{}\n\"\n").summary(),
              ElementsAre("a|u|x\n{}\n|"));
}

TEST(SavedFiles, ARowHasALimit) {
  EXPECT_THAT(
      read_text("code,url\na,https://a/" + std::string(kMaxRowBytes, 'x') + "\nb,https://b/")
          .summary(),
      ElementsAre(HasSubstr("128 KiB"), "b|https://b/|"));
}

TEST(SavedFiles, AmbiguousColumnsNameTheFlag) {
  const std::string file = "code,target,destination\na,https://a/,https://b/\n";
  EXPECT_THAT([&] { read_text(file); }, stops_with("--column url=2 or --column url=3"));
  EXPECT_THAT(read_text(file, {.columns = {.chosen = {{Field::kUrl, "3"}}}}).summary(),
              ElementsAre("a|https://b/|"));
  EXPECT_THAT([] { read_text("a,https://a/,x\n"); }, stops_with("by number"));
}

TEST(SavedFiles, NeedNoHeader) {
  EXPECT_THAT(read_text("My links,\nv1.2/x,https://a/\nbad,\n").summary(),
              ElementsAre("v1.2/x|https://a/|", "bad|"));
  const FormatChoices numbered{.columns = {.chosen = {{Field::kCode, "3"}, {Field::kUrl, "1"}}}};
  EXPECT_THAT(read_text("https://a/,x,a\nnowhere,y,b\n", numbered).summary(),
              ElementsAre("a|https://a/|", "b|nowhere|"));
}

TEST(RuleFiles, PatternsRewritesAndConditionsAreRefused) {
  EXPECT_THAT(
      read_text("/news/* https://a/?s=:splat\n/u/:id https://a/\n/app https://a/ 200\n"
                "/staff https://a/ 302 Role=admin\n/store id=:id https://a/ 301\n/ok https://a/\n")
          .summary(),
      ElementsAre(HasSubstr("pattern"), HasSubstr("pattern"), HasSubstr("rewrite"),
                  HasSubstr("conditions"), HasSubstr("query"), "/ok|https://a/|true|"));
  EXPECT_THAT(
      read_text("~^/a https://a/;\n/b https://a/$1;\ndefault https://a/;\ninclude more.map;\n"
                "/c https://c/\n\\default https://d/;\n/e\n  https://e/;\n/f https://f/;\n")
          .summary(),
      ElementsAre(HasSubstr("pattern"), HasSubstr("variables"), HasSubstr("default"),
                  HasSubstr("includes"), StartsWith("line 5: the entry must"),
                  "default|https://d/|", "/e|https://e/|", "/f|https://f/|"));
  EXPECT_THAT(read_text("map $http_user_agent $to { bot https://a/; }\n"
                        "map $host$uri $to { s.example/a https://a/; }")
                  .summary(),
              ElementsAre(HasSubstr("path"), "s.example/a|https://a/|"));
  EXPECT_THAT(read_text("a https://a/ b\nb https://a/|https://b/\nc https://c/\n").summary(),
              ElementsAre(HasSubstr("more than a key"), HasSubstr("choice"), "c|https://c/|"));
}

TEST(RuleFiles, WhatWasNoLiveRedirectIsRefused) {
  EXPECT_THAT(read_text("/a /gone.html 410\n/a/ https://a/ 301\n").summary(),
              ElementsAre(HasSubstr("error page"), HasSubstr("an earlier rule")));
  EXPECT_THAT(
      read_text("map $scheme $cdn { https https://a/; }\nmap $uri $backend { /b http://b/; }\n"
                "map $uri $to { /c https://c/; }" +
                replaced(std::string(300, '#'), "#", "#\n") +
                "server { proxy_pass $backend$uri; }\n")
          .summary(),
      ElementsAre(HasSubstr("path"), HasSubstr("proxy_pass"), "/c|https://c/|"));
}

TEST(RuleFiles, APlainSplatForwardsItsPathAndHidesLaterRules) {
  EXPECT_THAT(read_text("/d/a https://a/ 302\n/d/* https://a/v2/:splat 301\n/d/b https://b/\n"
                        "/e/* https://a/ 301\n/e https://b/\n/da https://b/\n")
                  .summary(),
              ElementsAre("/d/a|https://a/|302|true|", "/d|https://a/v2|301|true|true|",
                          HasSubstr("earlier rule"), HasSubstr("pattern"),
                          HasSubstr("earlier rule"), "/da|https://b/|true|"));
}

TEST(RuleFiles, APlaceholderHidesLaterRulesThatItMatches) {
  EXPECT_THAT(
      read_text("/b/:slug https://a/:slug\n/b/x https://b/\n/b/x/y https://c/\n"
                "/:lang/d/* https://a/\n/de/d/x/y https://b/\n")
          .summary(),
      ElementsAre(HasSubstr("pattern"), HasSubstr("earlier rule"), "/b/x/y|https://c/|true|",
                  HasSubstr("pattern"), HasSubstr("earlier rule")));
  EXPECT_THAT(read_text("/go/:code /404.html 404\n/go/old https://a/ 301\n").summary(),
              ElementsAre(HasSubstr("error page"), HasSubstr("earlier rule")));
  EXPECT_THAT(read_text("/go* /404.html 404\n/gone https://a/ 301\n").summary(),
              ElementsAre(HasSubstr("error page"), HasSubstr("earlier rule")));
  // Apache has no placeholders here.
  EXPECT_THAT(read_text("Redirect gone /w/:old\nRedirect 301 /w/new https://a/\n").summary(),
              ElementsAre(HasSubstr("error page"), HasSubstr("/w/new|https://a/")));
}

TEST(RuleFiles, ApachesRedirectDirectives) {
  EXPECT_THAT(
      read_text("Redirect 301 /old \\\n  https://a/\nRedirect /old/x https://b/\n").summary(),
      ElementsAre(HasSubstr("next line"), HasSubstr("earlier rule")));
  EXPECT_THAT(
      read_text(
          "Options -Indexes\nRedirect 301 /cv https://a/cv\nredirect \"/q\" \"https://a/?x\"\n"
          "Redirect gone /old\nRedirectPermanent /cv/en https://b/\nRedirectMatch ^/a https://a/\n"
          "<If \"true\">\nRedirect /if https://a/\n</If>\n<VirtualHost *:80>\n"
          "ServerName go.example\nRedirect permanent /cv https://c/\n</VirtualHost>\n")
          .summary(),
      ElementsAre("/cv|https://a/cv|301|true|true|", "/q|https://a/?x|302|false|true|",
                  HasSubstr("error page"), HasSubstr("earlier rule"), HasSubstr("pattern"),
                  HasSubstr("section"), "go.example/cv|https://c/|301|true|true|"));
}

TEST(RuleFiles, VercelsRedirects) {
  EXPECT_THAT(read_text(R"({"cleanUrls": true,
      "redirects": [
      {"source": "/get", "destination": "https://de/", "has": [{"type": "header", "key": "a"}]},
      {"source": "/get", "destination": "https://a/", "permanent": false},
      {"source": "/d/:path*", "destination": "https://a/:path*", "statusCode": 301},
      {"source": "/p/:id", "destination": "https://a/:id"}, {"source": "/x", "destination": "https://x/"}, 7]})")
                  .summary(),
              ElementsAre(HasSubstr("conditions"), "/get|https://a/|307|true|",
                          "/d|https://a|301|true|true|", HasSubstr("pattern"),
                          "/x|https://x/|308|true|", HasSubstr("needs a source")));
  EXPECT_THAT(
      read_text(R"({"source": "/get", "destination": "https://de/", "has": [{}]})").summary(),
      ElementsAre(HasSubstr("condition")));
}

TEST(JsonLines, AnUnreadMemberIsWarnedOfWhereverItAppears) {
  const std::string file = "{\"code\":\"a\",\"url\":\"u\",\"colour\":1}" + std::string(300, '\n') +
                           "{\"code\":\"b\",\"url\":\"u\",\"audience\":\"staff\"}\n";
  EXPECT_THAT(read_text(file).warnings, ElementsAre(HasSubstr("colour"), HasSubstr("audience")));
}

TEST(JsonLines, Shlink3sTargetsByDeviceBecomeRules) {
  EXPECT_EQ(
      read_text(R"({"shortCode":"a","longUrl":"u","deviceLongUrls":{"ios":"v","desktop":null}})")
          .rows.at(0)[Field::kRules],
      R"([{"when":{"os":["ios"]},"url":"v"}])");
}

TEST(JsonLines, Shlink3MayGiveItsTotalTwice) {
  EXPECT_THAT(
      read_text(R"({"code":"a","url":"u","visitsCount":7,"visitsSummary":{"total":7}})").summary(),
      ElementsAre("a|u|7|"));
}

TEST(JsonLines, BadLinesAreRefusedAlone) {
  EXPECT_THAT(read_text("{\"code\":\"a\",\"url\":\"u\"}\n{\"code\":1e5,\"url\":\"u\"}\n{\n"
                        "{\"code\":\"b\",\"url\":\"u\",\"password\":true}\n{\"url\":\"u\"}\n")
                  .summary(),
              ElementsAre("a|u|", HasSubstr("JSON string"), HasSubstr("the line is not valid JSON"),
                          HasSubstr("password"), HasSubstr("needs a code")));
  EXPECT_THAT([] { read_text("[{\"code\":\"a\"}]"); }, stops_with("jq -c"));
}

}  // namespace
}  // namespace edgelink::test
