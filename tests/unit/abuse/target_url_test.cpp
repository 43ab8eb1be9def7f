#include "create-service/base/urls/target_url.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <random>
#include <string>
#include <vector>

#include "common/link_record.hpp"
#include "tests/harness/files.hpp"

namespace edgelink::test {
namespace {

using ::testing::HasSubstr;

std::string normalised(std::string_view input) {
  std::string target;
  const char* fault = normalise_target(input, target);
  return fault != nullptr ? std::string("refused: ") + fault : target;
}

TEST(TargetUrl, LeavesEscapesQueriesAndFragmentsAlone) {
  for (const char* url : {"https://example.com/go?sig=ab%2Fcd%3D&pct=50%25",
                          "https://example.com/c%2B%2B.pdf?to=a%2Bb%40example.com&q=x+y",
                          "https://example.com/p?draft&k=1&k=2&e=&a.b=3#part-2",
                          "https://example.com/%e2%82%ac/100%/a%2fb//c?#",
                          "https://example.com/@me/[1]|^?a=\\{`}/../#b#c?\\",
                          "http://under_score.example:8080/.../.a", "https://example.com./"}) {
    EXPECT_EQ(normalised(url), url);
  }
}

TEST(TargetUrl, TakesWhatPeoplePaste) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"https://bücher.example/café?q=🙂",
       "https://xn--bcher-kva.example/caf%C3%A9?q=%F0%9F%99%82"},
      {"https://bu\u0308cher.example", "https://xn--bcher-kva.example/"},
      {"https://FAẞ.example", "https://xn--fa-hia.example/"},
      {"https://faß.example", "https://xn--fa-hia.example/"},
      {"https://ＥＸＡＭＰＬＥ。com/", "https://example.com/"},
      {"https://%65xample.com/", "https://example.com/"},
      {"  HTTPS://Example.COM:443/A b?c d'#e f'\r\n", "https://example.com/A%20b?c%20d%27#e%20f'"},
      {"https://example.com/long/\r\nline", "https://example.com/long/line"},
      {"http://example.com:443?q", "http://example.com:443/?q"},
      {"http://example.com:0080#top", "http://example.com/#top"},
      {"http://example.com:/a/./b/%2E%2e/c/..", "http://example.com/a/"},
      {"http://example.com/../..?x", "http://example.com/?x"},
      {"https:///example.com", "https://example.com/"},
      {"http://0xC0.0250.1./", "http://192.168.0.1/"},
      {"http://3221225985/", "http://192.0.2.1/"},
      {"http://[2001:DB8:0:0:1:0:0:1]:81", "http://[2001:db8::1:0:0:1]:81/"},
      {"http://[1:0:0:2:0:0:0:0]", "http://[1:0:0:2::]/"},
      {"http://[::192.0.2.1]", "http://[::c000:201]/"}};
  for (const auto& [typed, stored] : cases) {
    EXPECT_EQ(normalised(typed), stored);
  }
}

TEST(TargetUrl, SaysWhyItRefuses) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "absolute URL"},
      {"example.com/page", "absolute URL"},
      {"//example.com/page", "absolute URL"},
      {"java\nscript:alert(1)", "http:// or https://"},
      {"data:text/html,https://example.com/", "http:// or https://"},
      {"https://bank.example@evil.example/", "user name or password"},
      {"https://good.example\\@evil.example/", "backslash"},
      {"https://example.com/a\\b", "backslash"},
      {"https://?q", "no host"},
      {"https://exa mple.com/", "character"},
      {"https://example.com／.evil.example/", "character"},
      {"https://a\u200Db.example/", "international domain name"},
      {"https://example.com:65536/", "port"},
      {"https://example.com:-1/", "port"},
      {"https://256.0.0.1/", "IPv4"},
      {"https://[::1/", "IPv6"},
      {"https://[/", "IPv6"},
      {"https://[::ffff:192.0.2.1]/", "write the IPv4 address"},
      {"https://example.com/\xFF", "UTF-8"},
      {"https://" + std::string(254, 'a'), "253 bytes"},
      {"https://é" + std::string(300, 'a'), "253 bytes"}};
  for (const auto& [typed, cause] : cases) {
    EXPECT_THAT(normalised(typed), HasSubstr(cause)) << typed;
  }
}

TEST(TargetUrl, MeasuresTheLimitAfterEncoding) {
  std::string longest = "https://example.com/?d=";
  longest.resize(kMaxTargetBytes, 'x');
  EXPECT_EQ(normalised(longest), longest);
  EXPECT_THAT(normalised(longest + "x"), HasSubstr("8000 bytes"));
  EXPECT_THAT(normalised(longest.substr(0, kMaxTargetBytes - 5) + "é"), HasSubstr("8000 bytes"));
  EXPECT_EQ(normalised("https://example.com:443/./" + longest.substr(20)), longest);
}

TEST(TargetUrl, SplitsIntoParts) {
  const TargetParts named = split_target("https://example.com../a:b?c#d/e");
  EXPECT_EQ(named.host, "example.com");
  EXPECT_EQ(named.port, 443);
  EXPECT_EQ(named.path_and_query, "/a:b?c");
  const TargetParts numbered = split_target("http://[::1]:81/");
  EXPECT_EQ(numbered.host, "[::1]");
  EXPECT_EQ(numbered.port, 81);
  EXPECT_FALSE(numbered.default_port);
}

TEST(TargetUrl, NormalisesAHostAlone) {
  std::string host;
  EXPECT_EQ(normalise_host_name("Bücher.Example.", host), nullptr);
  EXPECT_EQ(host, "xn--bcher-kva.example");
  EXPECT_EQ(normalise_host_name("2001:DB8::1", host), nullptr);
  EXPECT_EQ(host, "[2001:db8::1]");
  for (const char* bad : {"", ".", "a/b", "a.example:80"}) {
    EXPECT_NE(normalise_host_name(bad, host), nullptr) << bad;
  }
}

TEST(TargetUrl, WhateverIsAcceptedIsPrintableAndStable) {
  const std::vector<std::string> pieces = {
      "a", "B",    ".", "..", "/", "/", "%2e", "%",  "?", "#",    ":",  "80",   "0x1",
      " ", "\r\n", "é", "。", "[", "]", "::1", "\\", "@", "xn--", "\"", {'\0'}, "\x7F"};
  std::mt19937 random(1);
  int accepted = 0;
  for (int i = 0; i < 20'000; ++i) {
    std::string input = i % 2 == 0 ? "https://" : "http://h/";
    for (auto count = random() % 9; count > 0; --count) {
      input += pieces[random() % pieces.size()];
    }
    std::string target;
    if (normalise_target(input, target) != nullptr) continue;
    ++accepted;
    ASSERT_TRUE(std::all_of(target.begin(), target.end(), [](char c) {
      return c > ' ' && c < 0x7F;
    })) << input;
    ASSERT_EQ(normalised(target), target) << input;
  }
  EXPECT_GT(accepted, 5000);
}

// Spellings that a browser takes but that may be refused: credentials, backslashes, missing
// slashes.
bool may_be_refused(std::string input) {
  std::erase_if(input, [](char c) { return c == '\t' || c == '\n' || c == '\r'; });
  const std::size_t colon = input.find(':');
  if (input.compare(colon, 3, "://") != 0) return true;
  const std::string authority =
      input.substr(colon + 3, input.find_first_of("/?#", colon + 3) - colon - 3);
  return authority.find('@') != authority.npos || input.find('\\') < input.find_first_of("?#");
}

// web-platform-tests' url/resources/urltestdata.json. Its inputs are only ever parsed.
TEST(TargetUrl, AgreesWithTheWebPlatformTests) {
  const char* folder = std::getenv("URL_TEST_DATA");
  const std::string data =
      folder != nullptr ? read_file(std::string(folder) + "/urltestdata.json") : "";
  if (data.empty()) GTEST_SKIP() << "set URL_TEST_DATA to a folder that has urltestdata.json";
  int equal = 0;
  for (const nlohmann::json& item : nlohmann::json::parse(data)) {
    if (!item.is_object() || !item.at("base").is_null()) continue;
    const std::string input = item.at("input");
    const std::string protocol = item.value("protocol", "");
    const std::string result = normalised(input);
    const bool refused = result.starts_with("refused: ");
    if (protocol != "http:" && protocol != "https:") {
      EXPECT_TRUE(refused) << input << " became " << result;
    } else if (!refused || !may_be_refused(input)) {
      EXPECT_EQ(result, item.at("href").get<std::string>()) << input;
      ++equal;
    }
  }
  EXPECT_GT(equal, 0);
}

}  // namespace
}  // namespace edgelink::test
