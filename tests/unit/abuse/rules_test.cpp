#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "create-service/abuse/alias_rules.hpp"
#include "create-service/links/domains/domains.hpp"
#include "tests/unit/settings.hpp"
#include "tools/wiring/service.hpp"

namespace edgelink::test {
namespace {

std::string_view verdict(const AliasRules& rules, std::string_view code,
                         CodeOrigin origin = CodeOrigin::kAlias) {
  const auto refusal = rules.check(code, origin);
  return refusal ? refusal->reason : "fine";
}

TEST(AliasRules, ReservesNamesInAnyCaseOnEveryPath) {
  const AliasRules rules(parse_settings("abuse.reserved_aliases = ['Pricing', 'docs/', 'École']"));
  for (const CodeOrigin origin :
       {CodeOrigin::kAlias, CodeOrigin::kAdminAlias, CodeOrigin::kImport}) {
    for (const char* code : {"api", "ADMIN", "Login", "metrics", "Robots.TXT", "pricing",
                             "API/links", "docs/a/b", "éCOLE"}) {
      EXPECT_EQ(verdict(rules, code, origin), "reserved_alias") << code;
    }
    EXPECT_EQ(verdict(rules, "apiary", origin), "fine");
    EXPECT_EQ(verdict(rules, "docs", origin), "fine");
  }
}

TEST(AliasRules, OnlyImportsHaveTheWholeGrammarByDefault) {
  const AliasRules narrow(parse_settings(""));
  const AliasRules wide(parse_settings("abuse.wide_aliases = true"));
  for (const char* code : {"a.b", "2030/report", "café", "~me", "q&a"}) {
    EXPECT_EQ(verdict(narrow, code, CodeOrigin::kAdminAlias), "invalid_alias") << code;
    EXPECT_EQ(verdict(narrow, code, CodeOrigin::kImport), "fine") << code;
    EXPECT_EQ(verdict(wide, code), "fine") << code;
  }
  for (const std::string& code :
       {std::string(129, 'a'), {"sale?x=1"}, {"a#b"}, {"two words"}, {".."}, {""}, {"\xFF"}}) {
    EXPECT_EQ(verdict(narrow, code), "invalid_alias") << code;
    EXPECT_EQ(verdict(wide, code, CodeOrigin::kImport), "invalid_alias") << code;
  }
}

TEST(AliasRules, BrandLookAlikesAreForAdmins) {
  const AliasRules rules(
      parse_settings("[abuse]\nwide_aliases = true\nbrands = ['PayPal', 'Acme', 'Big Bank']"));
  for (const char* code : {"paypal", "PayPa1", "paypaI", "p4y-pal", "mypaypallogin", "paypall",
                           "pyapal-help", "paypl", "раураl", "pаypál", "ｐａｙｐａｌ", "acme",
                           "ACME-sale", "acrn3", "a_c_m_e", "big-bank", "b1gbank2"}) {
    EXPECT_EQ(verdict(rules, code), "brand_alias") << code;
    EXPECT_EQ(verdict(rules, code, CodeOrigin::kAdminAlias), "fine") << code;
    EXPECT_EQ(verdict(rules, code, CodeOrigin::kImport), "fine") << code;
  }
  for (const char* code : {"payroll", "pal", "acne", "macmender", "bank", "spring-sale"}) {
    EXPECT_EQ(verdict(rules, code), "fine") << code;
  }
  EXPECT_THROW(AliasRules(parse_settings("abuse.brands = ['--']")), BadSetting);
}

bool leads_back(const std::string& settings, std::string_view typed) {
  std::string target;
  EXPECT_EQ(normalise_target(typed, target), nullptr) << typed;
  return leads_to_own_domain(Domains(parse_settings(settings)), split_target(target));
}

TEST(OwnDomains, ANameIsOursHoweverItIsSpelt) {
  const std::string settings = "base_url = 'https://s.example'\ndomains = ['https://kürz.example']";
  for (const char* url :
       {"https://S.EXAMPLE:443/one", "http://s.example./", "https://s.example:8443",
        "https://%73.example", "https://ｓ。example", "https://s.exam\u00ADple",
        "https://KÜRZ.example", "https://xn--krz-hoa.example"}) {
    EXPECT_TRUE(leads_back(settings, url)) << url;
  }
  for (const char* url :
       {"https://docs.s.example/", "https://as.example/", "https://a.example/s.example"}) {
    EXPECT_FALSE(leads_back(settings, url)) << url;
  }
}

TEST(OwnDomains, OnlyWhatLiesUnderThePrefixIsOurs) {
  const std::string settings = "base_url = 'https://www.example.com/r'";
  for (const char* path :
       {"/r", "/r?a", "/r/abc", "//r//abc", "/%72/abc", "/r%2Fabc", "/x%2F..%2Fr/abc"}) {
    EXPECT_TRUE(leads_back(settings, std::string("https://www.example.com") + path)) << path;
  }
  for (const char* path : {"/", "/pricing", "/rules", "/a/r/abc", "/?next=/r/abc"}) {
    EXPECT_FALSE(leads_back(settings, std::string("https://www.example.com") + path)) << path;
  }
}

TEST(AliasRules, RefuseWhatWouldLookLikeAnotherAlias) {
  const AliasRules wide(parse_settings("abuse.wide_aliases = true"));
  for (const char* alias :
       {"sale\u200B", "sa\u00ADle", "sale\u00A0", "a\u200Db", "\u202Esale", "cafe\u0301"}) {
    EXPECT_TRUE(wide.check(alias, CodeOrigin::kAlias)) << alias;
    EXPECT_FALSE(wide.check(alias, CodeOrigin::kImport)) << alias;
  }
  for (const char* alias : {"caf\u00E9", "\u2764\uFE0F", "\U0001F469\u200D\U0001F4BB"}) {
    EXPECT_FALSE(wide.check(alias, CodeOrigin::kAlias)) << alias;
  }
}

TEST(OwnDomains, AnAddressIsOursOnlyOnOurPort) {
  const std::string settings = "base_url = 'http://127.0.0.1:8080'";
  for (const char* url : {"http://127.1:8080/", "http://2130706433:8080/", "http://LOCALHOST:8080/",
                          "http://[::1]:8080/"}) {
    EXPECT_TRUE(leads_back(settings, url)) << url;
  }
  for (const char* url :
       {"http://127.0.0.1:3000/", "http://localhost/", "http://127.example:8080/"}) {
    EXPECT_FALSE(leads_back(settings, url)) << url;
  }
}

}  // namespace

}  // namespace edgelink::test
