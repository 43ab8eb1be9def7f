#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <random>
#include <stdexcept>

#include "common/click_batch.hpp"

namespace edgelink {
namespace {

std::string batch_of(const std::vector<ClickRow>& rows) {
  ClickBatchBuilder builder;
  for (const ClickRow& row : rows) {
    builder.add(row);
  }
  return builder.encode({.sealed_ms = 1, .writer = 2, .sequence = 3});
}

TEST(ClickBatch, SumsOnlyRowsThatAreAlike) {
  const ClickRow row{{"a.example", "bc"}, 7, Device::kMobile, {'D', 'E'}, "t.co"};
  std::vector<ClickRow> rows(7, row);
  rows[1].key = {"a.exampleb", "c"};
  rows[2].key.code = "bC";
  rows[3].minute = 8;
  rows[4].device = Device::kTablet;
  rows[5].country = {};
  rows[6].referrer = "";
  std::vector<ClickRow> added = rows;
  added.push_back(row);
  rows[0].count = 2;

  const std::string bytes = batch_of(added);
  const ClickBatch batch = decode_click_batch(bytes);
  EXPECT_EQ(batch.id, (ClickBatchId{1, 2, 3}));
  EXPECT_EQ(batch.rows, rows);
}

TEST(ClickBatch, HoldsExactlyWhatItAcceptedWhenFull) {
  ClickBatchBuilder builder;
  std::mt19937 random(1);
  std::map<std::string, std::uint32_t> expected;
  for (std::string code = "0"; builder.add({.key = {"", code}});) {
    ++expected[code];
    code = std::to_string(random() % 30'000);
  }
  const std::string bytes = builder.encode({});
  EXPECT_LE(bytes.size(), kMaxClickBatchBytes);
  std::map<std::string, std::uint32_t> decoded;
  for (const ClickRow& row : decode_click_batch(bytes).rows) {
    EXPECT_TRUE(decoded.emplace(row.key.code, row.count).second);
  }
  EXPECT_GT(decoded.size(), 10'000U);
  EXPECT_EQ(decoded, expected);
}

TEST(ClickBatch, GoesOnSummingAfterItIsEncodedAndForgetsAllWhenCleared) {
  ClickBatchBuilder builder;
  const auto add_and_encode = [&](int times) {
    for (int i = 0; i < times; ++i) {
      EXPECT_TRUE(builder.add({.key = {"", i % 2 == 0 ? "a" : "longer"}}));
    }
    return builder.encode({1, 2, 3});
  };
  const auto counted = [](std::uint32_t first, std::uint32_t second) {
    return batch_of({{.key = {"", "a"}, .count = first}, {.key = {"", "longer"}, .count = second}});
  };
  EXPECT_EQ(add_and_encode(101), counted(51, 50));
  EXPECT_EQ(add_and_encode(3), counted(53, 51));
  builder.add({.key = {"", "forgotten"}});
  builder.clear();
  EXPECT_EQ(add_and_encode(2), counted(1, 1));
}

TEST(ClickBatch, RefusesACountThatWouldWrap) {
  ClickBatchBuilder builder;
  EXPECT_TRUE(builder.add({.key = {"", "a"}, .count = 0xFFFFFFFF}));
  EXPECT_FALSE(builder.add({.key = {"", "a"}}));
  EXPECT_EQ(builder.clicks(), 0xFFFFFFFFU);
}

TEST(ClickBatch, NoticesEveryChangedOrMissingByte) {
  const std::string bytes = batch_of({{.key = {"", "promo"}, .referrer = "t.co"}});
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    std::string changed = bytes;
    changed[i] ^= 1;
    EXPECT_THROW(decode_click_batch(changed), std::invalid_argument) << i;
    EXPECT_THROW(decode_click_batch(bytes.substr(0, i)), std::invalid_argument) << i;
  }
}

TEST(ClickBatch, NamesAnotherVersion) {
  EXPECT_THAT([] { decode_click_batch("\x02"); },
              testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr("version is 2")));
}

TEST(ClickBatch, RefusesRowsThatNoEdgeWrites) {
  const LinkKey key{"", "a"};
  for (const ClickRow& row : std::vector<ClickRow>{{.key = {"", "a b"}},
                                                   {.key = {"\xFF", "a"}},
                                                   {.key = key, .device = static_cast<Device>(9)},
                                                   {.key = key, .country = {'=', '1'}},
                                                   {.key = key, .referrer = "a=1 b"},
                                                   {.key = key, .count = 0}}) {
    EXPECT_THROW(decode_click_batch(batch_of({row})), std::invalid_argument);
  }
}

TEST(ClickBatch, TakesAnyHeaders) {
  std::mt19937 random(1);
  const auto noise = [&](std::size_t longest) {
    std::string text(random() % (longest + 1), ' ');
    for (char& c : text) {
      c = random() % 8 == 0 ? static_cast<char>(random()) : "aZ9.:/-"[random() % 7];
    }
    return text;
  };
  AgentClassifier agents;
  ClickBatchBuilder builder;
  ReferrerBuffer buffer;
  for (int i = 0; i < 2000; ++i) {
    ASSERT_TRUE(builder.add(
        click_row({"", "a"}, {noise(600), "http://" + noise(150), noise(3)}, 0, agents, buffer)));
  }
  const std::string bytes = builder.encode({});
  std::uint32_t clicks = 0;
  for (const ClickRow& row : decode_click_batch(bytes).rows) {
    clicks += row.count;
  }
  EXPECT_EQ(clicks, 2000U);
}

}  // namespace
}  // namespace edgelink
