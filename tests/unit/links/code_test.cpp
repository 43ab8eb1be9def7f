#include <gtest/gtest.h>

#include <set>
#include <stdexcept>
#include <string>

#include "create-service/base/crypto.hpp"
#include "create-service/links/create/code_generator.hpp"
#include "tests/unit/settings.hpp"
#include "tools/wiring/service.hpp"

namespace edgelink {
namespace {

constexpr std::uint64_t kBase62Codes = 3'521'614'606'208;

TEST(CodeShuffle, GivesTheKnownCodes) {
  const CodeShuffle shuffle("keep-this-secret", kBase62);
  EXPECT_EQ(shuffle.code_for(1), "TIr20PI");
  EXPECT_EQ(shuffle.code_for(2), "NpigzrE");
  EXPECT_EQ(shuffle.code_for(3), "aTxmpI1");
}

TEST(CodeShuffle, NeverRepeatsAndStaysInItsAlphabet) {
  for (const std::string_view alphabet : {kBase62, kUnambiguousAlphabet}) {
    const CodeShuffle shuffle("keep-this-secret", alphabet);
    std::set<std::string> codes;
    for (std::uint64_t value = 0; value < 2000; ++value) {
      const std::string code = shuffle.code_for(value);
      ASSERT_EQ(code.size(), 7U);
      ASSERT_EQ(code.find_first_not_of(alphabet), std::string::npos) << code;
      ASSERT_TRUE(codes.insert(code).second) << code;
    }
  }
}

TEST(CodeShuffle, EndsWithTheLastCode) {
  const CodeShuffle shuffle("keep-this-secret", kBase62);
  EXPECT_EQ(shuffle.code_for(kBase62Codes - 1).size(), 7U);
  EXPECT_THROW(shuffle.code_for(kBase62Codes), std::out_of_range);
}

TEST(CodeShuffle, DependsOnItsKey) {
  const CodeShuffle one("keep-this-secret", kBase62);
  const CodeShuffle other("keep-that-secret", kBase62);
  EXPECT_NE(one.code_for(1), other.code_for(1));
  EXPECT_NE(one.key_check(), other.key_check());
}

TEST(CodeGenerator, UnambiguousAlphabetLacksOnlyLookAlikes) {
  std::string expected(kBase62);
  std::erase_if(expected, [](char c) { return std::string_view("0O1Il").find(c) < 5; });
  EXPECT_EQ(kUnambiguousAlphabet, expected);
}

TEST(CodeGenerator, CounterNeedsAKeyOfSomeLength) {
  for (const char* key : {"", "counter_key = 'short'"}) {
    Service service(parse_settings(std::string("[links]\ngenerator = 'counter'\n") + key));
    EXPECT_THROW(service.link_creator(), BadSetting);
  }
}

}  // namespace
}  // namespace edgelink
