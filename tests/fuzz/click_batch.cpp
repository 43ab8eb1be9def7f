#include "common/click_batch.hpp"

#include <fuzzer/FuzzedDataProvider.h>

#include <cstring>
#include <map>
#include <optional>
#include <stdexcept>
#include <tuple>

#include "common/code.hpp"
#include "common/hash.hpp"
#include "tests/fuzz/fuzz.hpp"

using namespace edgelink;
using test::require;

namespace {

using Sums =
    std::map<std::tuple<std::string, std::uint32_t, Device, Country, std::string>, std::uint64_t>;

void add_to(Sums& sums, const ClickRow& row) {
  sums[{joined(row.key), row.minute, row.device, row.country, std::string(row.referrer)}] +=
      row.count;
}

std::optional<ClickBatch> decoded(std::string_view bytes) {
  try {
    return decode_click_batch(bytes);
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

// Whatever visitors send, the batch that an edge builds decodes to the same counts.
std::string checked_batch(FuzzedDataProvider& input) {
  static ClickBatchBuilder builder;
  static AgentClassifier agents;
  builder.clear();
  Sums added;
  while (input.ConsumeBool()) {
    const std::string code = input.ConsumeRandomLengthString(kMaxCodeBytes);
    const std::string agent = input.ConsumeRandomLengthString();
    const std::string referer = input.ConsumeRandomLengthString();
    const std::string country = input.ConsumeRandomLengthString(4);
    ReferrerBuffer buffer;
    ClickRow row = click_row({"go.example", is_code(code) ? std::string_view(code) : "promo"},
                             {agent, referer, country}, input.ConsumeIntegral<std::uint16_t>(),
                             agents, buffer);
    row.count = input.ConsumeIntegralInRange<std::uint32_t>(1, UINT32_MAX);
    if (builder.add(row)) add_to(added, row);
  }
  const ClickBatchId id{1, 2, input.ConsumeIntegral<std::int64_t>()};
  std::string bytes = builder.encode(id);
  const std::optional<ClickBatch> batch = decoded(bytes);
  require(batch && batch->id == id, "an edge's batch can be read");
  Sums read;
  for (const ClickRow& row : batch->rows) {
    add_to(read, row);
  }
  require(read == added, "counts survive a batch exactly");
  return bytes;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  decoded(test::as_text(data, size));
  FuzzedDataProvider input(data, size);
  std::string bytes = checked_batch(input);
  const auto place = input.ConsumeIntegralInRange<std::size_t>(0, bytes.size() - 1);
  bytes[place] = static_cast<char>(bytes[place] ^ input.ConsumeIntegralInRange(1, 255));
  require(!decoded(bytes), "a damaged batch is refused");

  // With its checksum put right, the damage reaches the parser behind it.
  bytes += input.ConsumeRemainingBytesAsString();
  const std::uint64_t checksum = hash_bytes(std::string_view(bytes).substr(1 + sizeof checksum), 0);
  std::memcpy(&bytes[1], &checksum, sizeof checksum);
  for (const ClickRow& row : decoded(bytes).value_or(ClickBatch{}).rows) {
    require(is_code(row.key.code) && row.count > 0 && is_referrer_host(row.referrer) &&
                !device_name(row.device).empty(),
            "a decoded row is fit for the database");
  }
  return 0;
}
