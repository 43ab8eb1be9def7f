#include "create-service/base/crypto.hpp"

#include <gtest/gtest.h>

#include <map>

#include "common/text.hpp"

namespace edgelink {
namespace {

TEST(Crypto, MatchesThePublishedVectors) {
  EXPECT_EQ(to_hex(sha256("abc")),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(to_hex(hmac_sha256("Jefe", "what do ya want for nothing?")),
            "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
}

// A plain modulo would give the first eight characters 4,844 each. The margin is 8 deviations.
TEST(Crypto, RandomTextFavoursNoCharacter) {
  std::map<char, int> counts;
  for (const char c : random_text(62 * 4000)) {
    ++counts[c];
  }
  ASSERT_EQ(counts.size(), 62U);
  for (const auto& [character, count] : counts) {
    EXPECT_NEAR(count, 4000, 500) << character;
  }
}

}  // namespace
}  // namespace edgelink
