#include "common/link_record.hpp"

#include <gtest/gtest.h>

#include "common/text.hpp"

namespace edgelink {
namespace {

constexpr LinkKey kRecordKey{"b.example", "a/b"};
const VersionedRecord kFullRecord{{"https://example.com/", 1'800'000'000'000, 0, 308, true}, 7, 99};

TEST(LinkRecord, SurvivesEncoding) {
  for (const VersionedRecord& record :
       {kFullRecord, VersionedRecord{}, VersionedRecord{{"http://example.com/", 0}}}) {
    EXPECT_EQ(decode_record(kRecordKey, encode_record(kRecordKey, record)), record);
  }
}

TEST(LinkRecord, KeepsItsFirstFormat) {
  EXPECT_EQ(to_hex(encode_record(kRecordKey, kFullRecord)),
            "01073401000000000700000000000000630000000000000000505c18a30100000d00"
            "622e6578616d706c652f612f6268747470733a2f2f6578616d706c652e636f6d2f30bec7ab078779d5");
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
  for (const LinkRecord& link :
       std::initializer_list<LinkRecord>{{"https://example.com/\r\nA: b"},
                                         {"https://example.com/é"},
                                         {"/relative"},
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
