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
constexpr std::string_view kSecret = "keep-this-secret";

TEST(CodeShuffle, GivesTheKnownCodes) {
  EXPECT_EQ(shuffled_code(1, kSecret, kBase62), "TIr20PI");
  EXPECT_EQ(shuffled_code(2, kSecret, kBase62), "NpigzrE");
  EXPECT_EQ(shuffled_code(3, kSecret, kBase62), "aTxmpI1");
}

TEST(CodeShuffle, NeverRepeatsAndStaysInItsAlphabet) {
  for (const std::string_view alphabet : {kBase62, kUnambiguousAlphabet}) {
    std::set<std::string> codes;
    for (std::uint64_t value = 0; value < 2000; ++value) {
      const std::string code = shuffled_code(value, kSecret, alphabet);
      ASSERT_EQ(code.size(), 7U);
      ASSERT_EQ(code.find_first_not_of(alphabet), std::string::npos) << code;
      ASSERT_TRUE(codes.insert(code).second) << code;
    }
  }
}

TEST(CodeShuffle, EndsWithTheLastCode) {
  EXPECT_EQ(shuffled_code(kBase62Codes - 1, kSecret, kBase62).size(), 7U);
  EXPECT_THROW(shuffled_code(kBase62Codes, kSecret, kBase62), std::out_of_range);
}

TEST(CodeShuffle, DependsOnItsKey) {
  EXPECT_NE(shuffled_code(1, kSecret, kBase62), shuffled_code(1, "keep-that-secret", kBase62));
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
