#include "common/link_record.hpp"

#include <gtest/gtest.h>

#include <string>

#include "common/hash.hpp"
#include "common/text.hpp"

namespace edgelink {
namespace {

constexpr LinkKey kRecordKey{"b.example", "a/b"};
const VersionedRecord kFullRecord{{"https://example.com/", 1'800'000'000'000, 0, 308, true, true,
                                   1'700'000'000'000, "ios   de tel:1\n"},
                                  7,
                                  99};

TEST(LinkRecord, SurvivesEncoding) {
  for (const VersionedRecord& record :
       {kFullRecord, VersionedRecord{}, VersionedRecord{{"http://example.com/", 0}},
        VersionedRecord{{"mailto:a@example.com", {}, 5}},
        VersionedRecord{{"http://example.com/", 1, 5}}}) {
    EXPECT_EQ(decode_record(kRecordKey, encode_record(kRecordKey, record)), record);
  }
}

TEST(LinkRecord, KeepsItsFormats) {
  EXPECT_EQ(to_hex(encode_record(kRecordKey, {{"tel:1"}, 7, 99})),
            "01000000ffffffff07000000000000006300000000000000ffffffffffffffff0d00"
            "622e6578616d706c652f612f6274656c3a31b94f8aba78d220ea");
  EXPECT_EQ(to_hex(encode_record(kRecordKey, kFullRecord)),
            "020f3401000000000700000000000000630000000000000000505c18a30100000d00"
            "622e6578616d706c652f612f620068e5cf8b0100000f00696f7320202064652074656c3a310a"
            "68747470733a2f2f6578616d706c652e636f6d2ff1fa8c562fd3ad07");
}

TEST(LinkRecord, IsRefusedWhenItsWriterKnewNothingOfRules) {
  const auto rewritten = [](std::string value, char absent) {
    value.replace(4, 4, 4, absent).replace(24, 8, 8, absent).resize(value.size() - 8);
    const std::uint64_t checksum = hash_bytes(value, 0);
    return value.append(reinterpret_cast<const char*>(&checksum), sizeof checksum);
  };
  const std::string value = encode_record(kRecordKey, {{"https://example.com/"}});
  EXPECT_EQ(rewritten(value, '\xFF'), value);
  EXPECT_FALSE(decode_record(kRecordKey, rewritten(value, 0)));
}

TEST(LinkRecord, IsRefusedWhenCutChangedOrForAnotherKey) {
  const std::string value = encode_record(kRecordKey, kFullRecord);
  for (std::size_t i = 0; i < value.size(); ++i) {
    std::string changed = value;
    changed[i] ^= 0x10;
    EXPECT_FALSE(decode_record(kRecordKey, changed)) << i;
    EXPECT_FALSE(decode_record(kRecordKey, value.substr(0, i))) << i;
  }
  EXPECT_FALSE(decode_record({"b.example", "a/B"}, value));
  EXPECT_FALSE(decode_record({"", "b.example/a/b"}, value));
}

TEST(LinkRecord, IsRefusedWhenAnEdgeCouldNotSendIt) {
  const std::string too_long = "https://example.com/" + std::string(kMaxTargetBytes, 'x');
  for (const LinkRecord& link : std::initializer_list<LinkRecord>{
           {"https://example.com/\r\nA: b"},
           {"https://example.com/é"},
           {"/relative"},
           {"//example.com/a:b"},
           {"https:example.com"},
           {"data:text/html,x"},
           {"JavaScript:x"},
           {":x"},
           {.target = "https://example.com/", .rules = "ios    file:///x\n"},
           {.target = "https://example.com/", .rules = "ios\n"},
           {too_long},
           {.target = "https://example.com/", .status = 200}}) {
    EXPECT_FALSE(decode_record(kRecordKey, encode_record(kRecordKey, {link})));
  }
}

TEST(LinkRecord, AllowsOnlyVisibleAsciiAtEveryPlaceInTheTarget) {
  for (std::size_t place = 7; place < 27; ++place) {
    for (int byte = 0; byte < 256; ++byte) {
      std::string target = "http://~~!!~~!!~!~!~!~!~!~!";
      target[place] = static_cast<char>(byte);
      ASSERT_EQ(is_well_formed({target}), byte > 0x20 && byte < 0x7F) << place << ' ' << byte;
    }
  }
}

}  // namespace
}  // namespace edgelink
