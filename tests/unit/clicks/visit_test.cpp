#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <string>
#include <utility>

#include "common/click_visit.hpp"

namespace edgelink {
namespace {

std::string host_of(std::string_view referer) {
  ReferrerBuffer buffer;
  return std::string(referrer_host(referer, buffer));
}

TEST(AgentClassifier, TellsDevicesAndBotsApart) {
  const std::pair<const char*, Device> agents[] = {
      {"Mozilla/5.0 (Windows NT 10.0; Win64; x64) Chrome/126.0 Safari/537.36", Device::kDesktop},
      {"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) Version/17.4 Safari", Device::kDesktop},
      {"Mozilla/5.0 (X11; Linux x86_64; rv:127.0) Gecko/20100101 Firefox/127.0", Device::kDesktop},
      {"Mozilla/5.0 (iPhone; CPU iPhone OS 17_5) Mobile/15E148 [Pinterest/iOS]", Device::kMobile},
      {"Mozilla/5.0 (iPhone) Mobile/15E148 [FBAN/FBIOS;FBAV/470.0]", Device::kMobile},
      {"Mozilla/5.0 (Linux; Android 10; K) Chrome/126.0 Mobile Safari/537.36", Device::kMobile},
      {"Mozilla/5.0 (Linux; Android 11; CUBOT X50) Chrome/96.0 Mobile Safari", Device::kMobile},
      {"Mozilla/5.0 (Linux; Android 14; Google Pixel 8) Chrome/126.0 Mobile", Device::kMobile},
      {"Mozilla/5.0 (Linux; Android 10; K) Chrome/126.0 Safari/537.36", Device::kTablet},
      {"Mozilla/5.0 (iPad; CPU OS 17_5 like Mac OS X) Mobile/15E148", Device::kTablet},
      {"Mozilla/5.0 (SMART-TV; Linux; Tizen 6.0) TV Safari/537.36", Device::kOther},
      {"Mozilla/5.0 (Linux; Android 9; AFTMM Build/PS7233) Chrome/88.0 Silk/88.3", Device::kOther},
      {"Mozilla/5.0 (Linux; Android 12; BRAVIA 4K VH2) Chrome/120.0 Safari", Device::kOther},
      {"Mozilla/5.0 (Linux; Android 11; Acme Android TV) Chrome/120.0 Safari", Device::kOther},
      {"Mozilla/5.0 (X11; Linux armv7l) Chrome/88.0 CrKey/1.56", Device::kOther},
      {"Mozilla/5.0 (Windows NT 6.1; Tablet PC 2.0; compatible; MSIE 9.0)", Device::kDesktop},
      {"Mozilla/5.0 (Linux; Android 14; wv) Mobile Safari/537.36 JobSearch/2", Device::kMobile},
      {"Mozilla/5.0 (Linux; Android 14; K) Chrome/126.0 YaSearchApp/25.1 Mobile", Device::kMobile},
      {"Mozilla/5.0 (Linux; Android 9; Seoul 12) Chrome/96.0 Mobile Safari", Device::kMobile},
      {"Mozilla/5.0 (Linux; Android 8; XBot Junior) Chrome/96.0 Mobile Safari", Device::kMobile},
      {"Mozilla/5.0 (Linux; Android 8; Pixel 2 Build/OPD3; Storebot/1.0) Mobile", Device::kBot},
      {"[FBAN/FB4A;FBAV/500.0;FBSV/15;]", Device::kMobile},
      {"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) CriOS/140 Safari/605", Device::kTablet},
      {"Mozilla/5.0 (Web0S; Linux/SmartTV) NetCast.TV-2013 Compatible (LGE)", Device::kOther},
      {"python-requests/2.32.3", Device::kOther},
      {"Go-http-client/1.1", Device::kOther},
      {"GoogleMessages/20.1", Device::kBot},
      {"Mozilla/5.0 (Windows NT 10.0) Chrome/126.0 ViberUrlDownloader", Device::kBot},
      {"Discourse Forum Onebox v3.3.0", Device::kBot},
      {"Valve/Steam HTTP Client 1.0 (SteamChatURLLookup)", Device::kBot},
      {"NotionEmbedder", Device::kBot},
      {"Barracuda Sentinel (EE)", Device::kBot},
      {"Mozilla/5.0 (X11; Linux x86_64) Chrome/126.0 DatadogSynthetics", Device::kBot},
      {"NewRelicPinger/1.0 (1)", Device::kBot},
      {"Mozilla/5.0 (compatible; Unheard-Of/1.0)", Device::kBot},
      {"Mozilla/5.0 (X11; Linux x86_64) Chrome/126.0 (me@unheard-of.org)", Device::kBot},
      {"Unheard-Of/1.0", Device::kBot},
      {"curl/8.5.0", Device::kOther},
      {"", Device::kOther},
      {"ExamplePreviewBot/1.0", Device::kBot},
      {"Mozilla/5.0 (Linux; Android 6.0.1) Mobile (compatible; Googlebot/2.1)", Device::kBot},
      {"Mozilla/5.0 (Linux; Android 11; CUBOT X50) Mobile (compatible; bingbot/2.0)", Device::kBot},
      {"facebookexternalhit/1.1", Device::kBot},
      {"WhatsApp/2.23.20.0 A", Device::kBot},
      {"Slackbot-LinkExpanding 1.0", Device::kBot},
      {"http.rb/5.1.1 (Mastodon/4.2.10; +https://social.example/)", Device::kBot},
      {"Akkoma 3.13.2; https://social.example", Device::kBot},
      {"Mozilla/5.0 (compatible; Bluesky Cardyb/1.1)", Device::kBot},
  };
  AgentClassifier classifier;
  for (int pass = 0; pass < 2; ++pass) {
    for (const auto& [agent, device] : agents) {
      EXPECT_EQ(device_name(classifier.classify(agent)), device_name(device)) << agent;
    }
  }
}

TEST(AgentClassifier, TakesTheOperatorsMarksInAnyCase) {
  AgentClassifier classifier({"CURL/", "~", ""});
  EXPECT_EQ(classifier.classify("curl/8.5.0"), Device::kBot);
  EXPECT_EQ(classifier.classify("probe~"), Device::kBot);
  EXPECT_EQ(classifier.classify("Wget/1.21"), Device::kOther);
}

// The lists are other projects' work, so they are not in this repository. Each line ends with an
// agent, and starts with its label and group.
TEST(AgentClassifier, FindsMostLabelledBotsAndFewPeople) {
  const char* const folder = std::getenv("USER_AGENT_DATA");
  if (folder == nullptr) GTEST_SKIP() << "USER_AGENT_DATA names no folder of labelled agents";
  AgentClassifier classifier;
  const auto share_of_bots = [&](std::initializer_list<const char*> names) {
    double agents = 0;
    double bots = 0;
    for (const char* name : names) {
      std::ifstream file(std::string(folder) + "/" + name);
      for (std::string line; std::getline(file, line);) {
        if (line.starts_with("label\t") || line.starts_with("bot\thttp-library")) continue;
        ++agents;
        if (classifier.classify(line.substr(line.rfind('\t') + 1)) == Device::kBot) ++bots;
      }
    }
    return bots / agents;
  };
  EXPECT_GE(share_of_bots({"monperrus-bots.tsv", "isbot-crawlers.tsv"}), 0.93);
  EXPECT_LE(share_of_bots({"isbot-browsers.tsv"}), 5.0 / 555);
}

TEST(AgentClassifier, NeverRemembersOneAgentForAnother) {
  AgentClassifier classifier;
  for (int i = 0; i < 10'000; ++i) {
    const std::string version = std::to_string(i);
    ASSERT_EQ(classifier.classify("bot" + version), Device::kBot);
    ASSERT_EQ(classifier.classify("x11" + version), Device::kDesktop);
  }
}

TEST(AgentClassifier, ReadsOnlyTheStartOfAHugeAgent) {
  EXPECT_EQ(AgentClassifier().classify("iPhone" + std::string(100'000, '\xFF') + "bot"),
            Device::kMobile);
}

TEST(ReferrerHost, KeepsOnlyTheHost) {
  EXPECT_EQ(host_of(""), "");
  EXPECT_EQ(host_of("https://News.Example.com/a?secret=1"), "news.example.com");
  EXPECT_EQ(host_of("http://example.com.:8080"), "example.com");
  EXPECT_EQ(host_of("https://example.com?x=@y"), "example.com");
  EXPECT_EQ(host_of("android-app://com.Slack/"), "com.slack");
  EXPECT_EQ(host_of("https://" + std::string(100, 'a') + "/"), std::string(100, 'a'));
}

TEST(ReferrerHost, IsUnreadableForAnythingElse) {
  for (const std::string& referer : std::initializer_list<std::string>{
           "example.com", "https://", "https://./", "https://user@example.com/",
           "https://user:1234@example.com/", "https://[::1]/", "https://a b/", "https://a=1/",
           "https://\xFF/", "https://" + std::string(101, 'a')}) {
    EXPECT_EQ(host_of(referer), kUnreadableReferrer) << referer;
  }
}

TEST(Country, IsTwoLettersThatNameOne) {
  EXPECT_EQ(parse_country("de"), (Country{'D', 'E'}));
  for (const char* text : {"", "D", "DEU", "XX", "zz", "T1", "=1", "\xC3\xA9"}) {
    EXPECT_EQ(parse_country(text), Country{}) << text;
  }
}

}  // namespace
}  // namespace edgelink
