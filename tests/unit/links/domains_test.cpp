#include <gtest/gtest.h>

#include "create-service/base/problem.hpp"
#include "create-service/links/domains/domains.hpp"
#include "tests/unit/settings.hpp"
#include "tools/wiring/service.hpp"

namespace edgelink {
namespace {

class ShortDomains : public ::testing::Test {
 protected:
  const Domains domains{parse_settings(R"(
    base_url = "HTTPS://S.Example:8443/r/"
    domains = ["https://Bücher.example", "http://go.example"])")};
};

TEST_F(ShortDomains, HaveOneKeyHoweverTheyAreSpelt) {
  EXPECT_EQ(domains.configured_key_of(""), "");
  EXPECT_EQ(domains.configured_key_of("S.EXAMPLE."), "");
  EXPECT_EQ(domains.configured_key_of("Go.Example"), "go.example");
  EXPECT_EQ(domains.configured_key_of("BÜCHER.example"), "xn--bcher-kva.example");
}

TEST_F(ShortDomains, MakeShortUrls) {
  EXPECT_EQ(domains.short_url({"", "abc"}), "https://s.example:8443/r/abc");
  EXPECT_EQ(domains.short_url({"go.example", "docs/é"}), "http://go.example/docs/%C3%A9");
}

TEST_F(ShortDomains, StillNameTheLinksOfARetiredOne) {
  EXPECT_EQ(domains.key_of("Old.example"), "old.example");
  EXPECT_EQ(domains.short_url({"old.example", "a"}), "https://old.example/a");
  EXPECT_THROW(domains.configured_key_of("old.example"), Problem);
}

TEST_F(ShortDomains, FindTheLinkInAShortUrl) {
  const auto located = [&](const char* typed) { return joined(domains.locate("", typed).key()); };
  EXPECT_EQ(located("promo"), "/promo");
  EXPECT_EQ(located("https://S.example:8443/r/promo?utm_source=a#b"), "/promo");
  EXPECT_EQ(located("http://go.example/docs/%C3%A9."), "go.example/docs/é");
  EXPECT_EQ(located("https://www.go.example/promo"), "go.example/promo");
  EXPECT_THROW(located("https://s.example/promo"), Problem);
  EXPECT_THROW(domains.locate("go.example", "https://s.example/r/promo"), Problem);
}

TEST_F(ShortDomains, AreHostNames) {
  for (const char* name : {"https://go.example", "go.example/x", "go.example:80", "a b", "."}) {
    EXPECT_THROW(domains.key_of(name), Problem) << name;
  }
}

TEST(ShortDomainSettings, AreChecked) {
  for (const char* domains :
       {"'go.example'", "'https://go.example/?a'", "'https://go.example/#a'", "'ftp://go.example'",
        "'http://S.example:81'", "'https://go.example', 'http://GO.example'"}) {
    const Settings settings(
        parse_settings(std::string("base_url = 'https://s.example'\ndomains = [") + domains + "]"));
    EXPECT_THROW(Domains{settings}, BadSetting) << domains;
  }
}

}  // namespace
}  // namespace edgelink
