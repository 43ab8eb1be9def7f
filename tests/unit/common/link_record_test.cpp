#include "common/link_record.hpp"

#include <gtest/gtest.h>

#include <string>

#include "common/text.hpp"

namespace edgelink {
namespace {

constexpr LinkKey kRecordKey{"b.example", "a/b"};
const VersionedRecord kFullRecord{{"https://example.com/", 1'800'000'000'000, 0, 308, true, true,
                                   1'700'000'000'000, "ios   de 20 tel:1\n", "tel:2", true},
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

TEST(LinkRecord, KeepsItsFormat) {
  const auto without_checksum = [](const VersionedRecord& record) {
    const std::string value = encode_record(kRecordKey, record);
    return to_hex(value.substr(0, value.size() - 8));
  };
  EXPECT_EQ(without_checksum({{"tel:1"}, 7, 99}),
            "03000000000000000700000000000000630000000000000000000000000000000d00" +
                to_hex("b.example/a/btel:1"));
  EXPECT_EQ(without_checksum(kFullRecord),
            "033f3401000000000700000000000000630000000000000000505c18a30100000d00" +
                to_hex("b.example/a/b") + "0068e5cf8b01000012000500" +
                to_hex("ios   de 20 tel:1\ntel:2https://example.com/"));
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
           {.target = "https://example.com/", .rules = "ios     file:///x\n"},
           {.expired_url = "javascript:x"},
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
