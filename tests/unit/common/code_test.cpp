#include "common/code.hpp"

#include <gtest/gtest.h>

#include <string>

#include "common/purge_tag.hpp"

namespace edgelink {
namespace {

TEST(Code, IsWhatTheGrammarSays) {
  for (const std::string& code :
       std::initializer_list<std::string>{"a", "007", "A_b-c.d~e", "a/b/c", ".a", "a/...b", "café",
                                          "🙂", "q&a", "tom's", "a+b", std::string(128, 'x')}) {
    EXPECT_EQ(code_fault(code), nullptr) << code;
  }
  for (const std::string& text : std::initializer_list<std::string>{"",
                                                                    "a.",
                                                                    "a/",
                                                                    "/a",
                                                                    "a//b",
                                                                    "..",
                                                                    "a/./b",
                                                                    "a/../b",
                                                                    "a b",
                                                                    "a?b",
                                                                    "a#b",
                                                                    "a+",
                                                                    "a%20",
                                                                    "a\"",
                                                                    "a\\",
                                                                    "{a}",
                                                                    std::string("a\0b", 3),
                                                                    "\xC3",
                                                                    "\xC0\xAF",
                                                                    "\xED\xA0\x80",
                                                                    "\xF4\x90\x80\x80",
                                                                    std::string(129, 'x')}) {
    EXPECT_NE(code_fault(text), nullptr) << text;
  }
}

TEST(Code, IsFoundInAPastedPath) {
  for (const char* path : {"a.b", "a.b/", "a.b).", "a.b,;:!"}) {
    EXPECT_EQ(code_in_path(path).value().code, "a.b") << path;
    EXPECT_FALSE(code_in_path(path).value().preview) << path;
  }
  for (const char* path : {"a.b+", "a.b+).", "a.b/+"}) {
    EXPECT_EQ(code_in_path(path).value().code, "a.b") << path;
    EXPECT_TRUE(code_in_path(path).value().preview) << path;
  }
  for (const char* path : {"", "/", "+", "a++", "a=b", "&a=b", "..."}) {
    EXPECT_FALSE(code_in_path(path)) << path;
  }
}

// Edges and services of different releases must agree on these for ever.
TEST(PurgeTag, IsFixedAndTellsCaseAndDomainsApart) {
  EXPECT_EQ(purge_tag_text({.code = "promo"}), "be4e83e643798784");
  EXPECT_EQ(purge_tag_text({"b.example", "promo"}), "8327be9cd1a4fc0d");
  EXPECT_NE(purge_tag_text({.code = "aB1"}), purge_tag_text({.code = "Ab1"}));
}

}  // namespace
}  // namespace edgelink
