#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <string>

#include "common/hash.hpp"
#include "common/link_record.hpp"
#include "tests/fuzz/fuzz.hpp"

using namespace edgelink;
using test::require;

namespace {

constexpr LinkKey kKey{"go.example", "promo"};

void check_any_value(std::string_view value) {
  const auto record = decode_record(kKey, value);
  if (!record) return;
  require(is_well_formed(record->link), "a decoded record is safe to act on");
  require(decode_record(kKey, encode_record(kKey, *record)) == record, "decoding is stable");
}

void check_made_value(FuzzedDataProvider& input) {
  const std::string target = "https://" + input.ConsumeRandomLengthString();
  VersionedRecord record{.link = {.target = target, .forward_query = input.ConsumeBool()},
                         .timeline = input.ConsumeIntegralInRange<std::int64_t>(1, INT64_MAX),
                         .read_seq = input.ConsumeIntegralInRange<std::int64_t>(0, INT64_MAX)};
  if (input.ConsumeBool()) record.link.target = {};
  if (input.ConsumeBool()) record.link.expires_at_ms = input.ConsumeIntegral<std::int64_t>();
  if (input.ConsumeBool()) record.link.cdn_ttl = input.ConsumeIntegralInRange(0U, kMaxCdnTtl);
  const std::string rules = "ios     " + input.ConsumeRandomLengthString();
  if (input.ConsumeBool()) record.link.rules = rules;
  if (input.ConsumeBool()) record.link.starts_at_ms = input.ConsumeIntegral<std::int64_t>();
  if (input.ConsumeBool()) record.link.expired_url = target;
  record.link.forward_path = input.ConsumeBool();
  record.link.replace_query = input.ConsumeBool();
  record.link.status = input.PickValueInArray<std::uint16_t>({0, 301, 302, 307, 308, 200});
  std::string value = encode_record(kKey, record);
  if (!is_well_formed(record.link)) {
    require(!decode_record(kKey, value), "an unsafe record is a miss");
    return;
  }
  require(decode_record(kKey, value) == record, "a record survives encoding");
  require(!decode_record({"", "promo"}, value) && !decode_record({"go.example", "Promo"}, value),
          "a record answers only for its own key");
  const auto place = input.ConsumeIntegralInRange<std::size_t>(0, value.size() - 1);
  require(!decode_record(kKey, value.substr(0, place)), "a value that is cut short is a miss");
  value[place] = static_cast<char>(value[place] ^ input.ConsumeIntegralInRange(1, 255));
  const auto damaged = decode_record(kKey, value);
  require(!damaged, "a damaged value is a miss");
  // With its checksum put right, the damage reaches the parser behind it.
  value.resize(std::min(value.size() - 8, input.ConsumeIntegral<std::uint16_t>() + place));
  const std::uint64_t checksum = hash_bytes(value, 0);
  check_any_value(value.append(reinterpret_cast<const char*>(&checksum), sizeof checksum));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  check_any_value(test::as_text(data, size));
  FuzzedDataProvider input(data, size);
  check_made_value(input);
  return 0;
}
