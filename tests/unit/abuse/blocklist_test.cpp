#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdio>
#include <string>
#include <vector>

#include "create-service/abuse/blocklist_file.hpp"
#include "create-service/abuse/blocklists.hpp"
#include "create-service/base/files/input_stream.hpp"
#include "tests/harness/files.hpp"
#include "tests/unit/settings.hpp"
#include "tools/wiring/service.hpp"

namespace edgelink::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

// The entries, and then the first line skipped.
std::vector<std::string> entries_in(std::string_view contents) {
  const TempDir directory;
  std::vector<std::string> entries;
  InputStream file(directory.write("list", contents));
  const SkippedLines skipped = read_blocklist(file, [&](const BlocklistEntry& entry) {
    entries.push_back(std::string(entry.host).append(entry.path_and_query));
  });
  if (skipped.count > 0) entries.push_back(skipped.first);
  return entries;
}

TEST(BlocklistFile, ReadsPlainDomains) {
  EXPECT_THAT(entries_in("\xEF\xBB\xBF"
                         "A.example\r\n# note, with; marks\n\n  *.b.example.  # why, too\n"
                         "! note\n||c.example^\nbücher.example\r.zip\n192.0.2.1\n2001:db8::1"),
              ElementsAre("a.example/", "b.example/", "c.example/", "xn--bcher-kva.example/",
                          "zip/", "192.0.2.1/", "[2001:db8::1]/"));
}

TEST(BlocklistFile, ReadsWhatWindowsSaves) {
  using namespace std::string_view_literals;
  EXPECT_THAT(entries_in("\xFF\xFEx\0.\0y\0z\0\r\0\n\0"sv), ElementsAre("x.yz/"));
}

TEST(BlocklistFile, ReadsHostsFilesWithoutTheirOwnMachine) {
  EXPECT_THAT(entries_in("127.0.0.1 localhost localhost.localdomain\n::1\tip6-loopback\n"
                         "fe80::1%lo0 localhost\n0.0.0.0 0.0.0.0\n"
                         "0.0.0.0 a.example\tb.example # two\r\n127.0.0.1\tc.example\n"
                         "0.0.0.0\td.example\t# see https://source.example/\n"),
              ElementsAre("a.example/", "b.example/", "c.example/", "d.example/"));
}

TEST(BlocklistFile, ReadsUrlhausRowsButNotTheirOwnLink) {
  const std::string rows =
      R"("1","2030-01-01 00:00:00","http://A.example/x,y.exe","online","","malware_download","elf,mips","https://urlhaus.example/url/1/","r")"
      "\n"
      "2;01.01.2030;http://192.0.2.1:8080/i;online\n"
      "3\t2030-01-01\thttps://b.example/?a=1\n"
      "4,2030-01-01,ftp://c.example/,online,,,,https://urlhaus.example/url/4/,r\n";
  const auto expected = ElementsAre("a.example/x,y.exe", "192.0.2.1/i", "b.example/?a=1",
                                    HasSubstr("must be an absolute URL"));
  EXPECT_THAT(entries_in(rows), expected);
  EXPECT_THAT(entries_in("####\n# id,dateadded,url,url_status\n" + rows), expected);
}

TEST(BlocklistFile, FindsTheColumnByItsHeader) {
  EXPECT_THAT(entries_in("Source; URL \nhttps://feed.example/;https://a.example/x\n"),
              ElementsAre("a.example/x"));
  EXPECT_THAT(entries_in("\"domain\"\n\"a.example\"\n"), ElementsAre("a.example/"));
  EXPECT_THAT(entries_in("https://a.example/1,2;3\n"), ElementsAre("a.example/1,2;3"));
}

TEST(BlocklistFile, NeverGuessesAtALine) {
  for (const char* line : {"com",
                           "2030",
                           "b.example c.example",
                           "b.example,c.example",
                           "b.example/page",
                           "b*.example",
                           "com.",
                           ".co.",
                           "192.0.2.1 b.example",
                           "b.example##.banner",
                           "b.example,c.example#@#.ad",
                           "b.example#?#a:has(b)",
                           "b.example$$script",
                           "||b.example^$script",
                           "||b.example^$popup",
                           "||b.example^$all,domain=c.example",
                           "||b.example^$third-party",
                           "||b.example^$all,badfilter",
                           "||shop.$all",
                           "||com^",
                           "||b*.example^",
                           "||b.example/|",
                           "|https://b.example/|",
                           "/b\\.example/"}) {
    EXPECT_THAT(entries_in(std::string("a.example\n") + line),
                ElementsAre("a.example/", HasSubstr("line 2 ")))
        << line;
  }
  EXPECT_THAT([] { entries_in("<html>\n<h1>Bad Gateway</h1>\n"); },
              ThrowsMessage<InputError>(HasSubstr("is not a blocklist")));
}

class BlocklistsTest : public ::testing::Test {
 protected:
  Blocklists& lists_of(std::string_view contents, const std::string& more_settings = {}) {
    service.emplace(parse_settings("[abuse]\nblocklists = ['" + directory.write("list", contents) +
                                   "']\n" + more_settings));
    return service->blocklists();
  }

  bool listed(std::string_view url) {
    return service->blocklists().match(split_target(url)).has_value();
  }

  void reload() {
    service->blocklists().reload_changed();
    service->blocklists().reload_changed();
  }

  TempDir directory;
  std::optional<Service> service;
};

TEST_F(BlocklistsTest, ADomainCoversItsSubdomainsAndNothingElse) {
  lists_of("bad.example\n", "allowed_hosts = ['Fine.bad.example']");
  for (const char* url : {"https://bad.example/", "http://a.b.bad.example.:8080/x"}) {
    EXPECT_TRUE(listed(url)) << url;
  }
  for (const char* url : {"https://notbad.example/", "https://bad.example.org/", "https://example/",
                          "https://good.example/bad.example", "https://www.fine.bad.example/"}) {
    EXPECT_FALSE(listed(url)) << url;
  }
}

TEST_F(BlocklistsTest, AUrlDoesNotCondemnItsWholeHost) {
  lists_of(
      "http://files.example/a.exe\nhttp://files.example/dir/\nhttp://files.example/get?id=1\n");
  for (const char* url : {"https://files.example/a.exe#x", "http://www.files.example:81/%61.exe?x",
                          "http://files.example/dir/b/c", "http://files.example/get?id=1&x"}) {
    EXPECT_TRUE(listed(url)) << url;
  }
  for (const char* url :
       {"http://files.example/", "http://files.example/a.exe2", "http://files.example/get",
        "http://files.example/get?id=12", "http://other.example/a.exe"}) {
    EXPECT_FALSE(listed(url)) << url;
  }
}

TEST_F(BlocklistsTest, APortOrAFragmentNarrowsAUrl) {
  lists_of("https://files.example/#!abc!key\nhttp://shop.example:8081/\nhttp://192.0.2.1:81/d/\n");
  for (const char* url : {"https://files.example/#!abc!key", "http://shop.example:8081/#top",
                          "http://192.0.2.1:81/d/a"}) {
    EXPECT_TRUE(listed(url)) << url;
  }
  for (const char* url :
       {"https://files.example/", "https://files.example/#!other",
        "https://files.example/a#!abc!key", "http://shop.example/", "http://shop.example:8081/a",
        "http://www.shop.example:8081/", "http://192.0.2.1/d/a"}) {
    EXPECT_FALSE(listed(url)) << url;
  }
}

TEST_F(BlocklistsTest, ReadsAnAdBlockersListWithItsExceptions) {
  const std::string list =
      "[Adblock Plus 2.0]\n||bad.example^$all\n||worse.example^$doc,popup\n"
      "||files.example/ana/a.exe^$document\nvideo.example##.a\nvideo.example##.b\n"
      "video.example##.c\nvideo.example##.d\n||video.example^$script\n";
  Blocklists& lists = lists_of(list + "@@||fine.bad.example^\n");
  for (const char* url : {"https://www.bad.example/a", "https://worse.example/",
                          "https://files.example/Ana/A.exe?x"}) {
    EXPECT_TRUE(listed(url)) << url;
  }
  for (const char* url :
       {"https://video.example/", "https://files.example/ana/", "https://fine.bad.example/a"}) {
    EXPECT_FALSE(listed(url)) << url;
  }
  directory.write("list", list);
  reload();
  EXPECT_TRUE(listed("https://fine.bad.example/a"));
  EXPECT_FALSE(lists.take_gains().empty());
}

TEST_F(BlocklistsTest, AForwardedPathReachesOnlyWhatLiesBeneathItsTarget) {
  const Blocklists& lists = lists_of(
      "https://a.example/u/phish\nhttps://b.example/get?id=1\n||c.example/u/x^\n@@||c.example/u/\n"
      "||d.example^\n@@||d.example/page^\n");
  const auto reaches = [&](std::string_view url, bool query = false) {
    EXPECT_FALSE(listed(url)) << url;
    return lists.match(split_target(url), {.path = true, .query = query}).has_value();
  };
  for (const char* url : {"https://a.example/", "https://www.a.example/%75/",
                          "https://b.example/?id=1", "https://d.example/page"}) {
    EXPECT_TRUE(reaches(url)) << url;
  }
  for (const char* url : {"https://a.example/u/ann", "https://a.example/v", "https://b.example/",
                          "https://c.example/u"}) {
    EXPECT_FALSE(reaches(url)) << url;
  }
  EXPECT_TRUE(reaches("https://b.example/", true));
}

TEST_F(BlocklistsTest, AUrlCoversItsEquivalentSpellings) {
  lists_of(
      "http://f.example/x/a.exe\nhttp://f.example/dir/\nhttp://f.example//y//%62.exe?\n"
      "http://f.example/get?id=1&name=a+b&v=2\nhttp://f.example/?p=1\nhttp://f.example/s;1\n");
  for (const char* path : {"//x/a.exe",
                           "/x///a.exe",
                           "/x/a.exe/",
                           "/x%2Fa.exe",
                           "/x%5ca.exe",
                           "/x/%2561.exe",
                           "/x/%25%36%31.exe",
                           "/x/.%2Fa.exe",
                           "/z/..%2F..%2Fx/a.exe",
                           "/x;1/a.exe;2",
                           "/z/..;/x/a.exe",
                           "/dir",
                           "/dir?x",
                           "//dir//b",
                           "/dir/..%2Fz",
                           "/y/b.exe",
                           "/get?v=2&name=a%20b&id=1",
                           "/get/?x&id=%31&&name=a+b&y=1&v=2&id=1",
                           "//?utm=1&p=1",
                           "//s;1"}) {
    EXPECT_TRUE(listed(std::string("http://f.example") + path)) << path;
  }
  for (const char* path :
       {"/", "//", "/x/", "/a.exe", "/xa.exe", "/x/A.exe", "/x/a.exe/b", "/z/x/a.exe", "/dir2",
        "/get?id=1&v=2", "/get?id=1&name=a+b", "/get?name=a+b&v=2", "/get?id=2&name=a+b&v=1",
        "/z?p=1", "/p=1", "/s", "/s;2"}) {
    EXPECT_FALSE(listed(std::string("http://f.example") + path)) << path;
  }
}

TEST_F(BlocklistsTest, ReloadsAFileOnceItStandsStillAndNotesWhatIsNew) {
  Blocklists& lists = lists_of("old.example\nkept.example\n");
  directory.write("list", "kept.example\nnew.example\nhttp://files.example/a\n");
  lists.reload_changed();
  EXPECT_TRUE(listed("http://old.example/"));
  lists.reload_changed();
  EXPECT_FALSE(listed("http://old.example/"));
  EXPECT_TRUE(listed("http://new.example/"));
  EXPECT_NE(lists.digest(), lists.first_digest());
  EXPECT_THAT(lists.take_gains(), ElementsAre("files.example", "new.example"));
  EXPECT_TRUE(lists.take_gains().empty());
}

TEST_F(BlocklistsTest, KeepsItsEntriesWhileTheFileIsBrokenOrGone) {
  lists_of("bad.example\n");
  directory.write("list", "404 Not Found\n");
  reload();
  EXPECT_TRUE(listed("http://bad.example/"));
  std::remove(directory.path("list").c_str());
  reload();
  EXPECT_TRUE(listed("http://bad.example/"));
  directory.write("list", "");
  reload();
  EXPECT_FALSE(listed("http://bad.example/"));
}

TEST_F(BlocklistsTest, ALargeListHasEveryEntryAndNoOther) {
  Blocklists& lists = lists_of("");
  constexpr int kHosts = 2 * kMaxGainedHosts + 2;
  std::string contents;
  for (int i = 0; i < kHosts; i += 2) {
    contents += "h" + std::to_string(i) + ".example\n";
  }
  directory.write("list", contents);
  reload();
  for (int i = 0; i < kHosts; ++i) {
    ASSERT_EQ(listed("http://h" + std::to_string(i) + ".example/"), i % 2 == 0) << i;
  }
  EXPECT_THAT(lists.take_gains(), ElementsAre(kEveryHost));
}

}  // namespace
}  // namespace edgelink::test
