#include "nginx-module/lookup/revocations.hpp"

#include <gtest/gtest.h>

#include <array>
#include <map>
#include <random>
#include <string>

#include "nginx-module/lookup/zone.hpp"

namespace edgelink::test {
namespace {

constexpr std::int64_t kHourUs = 3'600'000'000;

// The table of a 1 MB zone, which has a 64th of the room of the default one.
class RevocationTable : public testing::Test {
 protected:
  // Of keys that were never revoked, the share whose records from `read_seq` are still good.
  double share_believed(std::int64_t read_seq) {
    int believed = 0;
    for (int i = 0; i < 5000; ++i) {
      believed += table.revoked_seq(random(), cursor) <= read_seq ? 1 : 0;
    }
    return believed / 5000.0;
  }

  void disable_at_once(int count) {
    for (int i = 0; i < count; ++i) {
      table.add(random(), ++cursor);
    }
  }

  std::array<SharedNumber, (1 << 20) / Zone::kTableShare / sizeof(SharedNumber)> memory{};
  const Revocations table{memory};
  SharedNumber cursor{1'800'000'000'000'000};
  std::mt19937_64 random{1};
};

TEST_F(RevocationTable, NeverGivesLessThanAKeysLatestRevocation) {
  std::map<std::uint64_t, std::int64_t> latest;
  for (int round = 0; round < 10; ++round) {
    cursor += round % 3 == 0 ? 2 * kHourUs : 0;
    for (int i = 0; i < 10'000; ++i) {
      const std::uint64_t key = hash_bytes(std::to_string(random() % 50'000), 0);
      table.add(key, latest[key] = ++cursor);
    }
    for (const auto& [key, seq] : latest) {
      ASSERT_GE(table.revoked_seq(key, cursor), seq);
    }
  }
}

TEST_F(RevocationTable, AMassDisableLeavesOtherRecordsBelieved) {
  const std::int64_t before = cursor;
  disable_at_once(300'000 / 64);
  EXPECT_GT(share_believed(before), 0.95);
  disable_at_once(700'000 / 64);
  EXPECT_GT(share_believed(before), 0.5);
}

TEST_F(RevocationTable, AFullFilterIsEmptiedAfterAQuietHour) {
  disable_at_once(1'000'000 / 64);
  const std::int64_t after_the_first = cursor;
  cursor += 2 * kHourUs;
  disable_at_once(300'000 / 64);
  EXPECT_GT(share_believed(after_the_first), 0.95);
}

TEST_F(RevocationTable, ReadingDeadLinksCountsOnlyUntilTheLogIsPolled) {
  const std::int64_t read_seq = cursor + 10;
  for (std::uint64_t key = 0; key < 10'000; ++key) {
    table.add_until_polled(key, read_seq);
  }
  EXPECT_EQ(table.revoked_seq(7, cursor), read_seq);
  cursor = read_seq;
  EXPECT_EQ(share_believed(0), 1);
}

}  // namespace
}  // namespace edgelink::test
