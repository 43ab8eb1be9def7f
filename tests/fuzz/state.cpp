#include <fcntl.h>
#include <fuzzer/FuzzedDataProvider.h>
#include <unistd.h>

#include <filesystem>
#include <string>

#include "nginx-module/state/state.hpp"
#include "nginx-module/state/state_file.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "tests/unit/lookup/fakes.hpp"

using namespace edgelink;
using test::require;

namespace {

constexpr LinkKey kKey{"go.example", "promo"};

struct Folder {
  Folder() { std::filesystem::create_directory(path); }
  ~Folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::string path =
      std::filesystem::temp_directory_path() / ("edgelink-fuzz-" + std::to_string(getpid()));
};

std::string item_for(std::int64_t number, const std::string& record) {
  const std::string name = joined(kKey);
  const StateItem item{number, static_cast<std::uint32_t>(name.size()),
                       static_cast<std::uint32_t>(record.size())};
  return std::string(bytes_of(item)) + name + record;
}

}  // namespace

// The checksums are right, so that the input reaches what is behind them. The last frame revokes
// the link that the first has.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const Folder folder;
  static test::ZoneMemory memory;
  FuzzedDataProvider input(data, size);
  StateFile file(folder.path + std::string(kStateFileName), O_RDWR | O_CREAT | O_TRUNC);
  for (std::int64_t* number : {&file.header.cursor, &file.header.floor,
                               &file.header.complete_through, &file.header.log_read_at_ms}) {
    *number = input.ConsumeIntegral<std::int64_t>();
  }
  file.append(FrameKind::kLinks,
              item_for(1, encode_record(kKey, {{.target = "https://example.com/"}})));
  while (input.ConsumeBool()) {
    const auto kind = static_cast<FrameKind>(input.ConsumeIntegralInRange(0, 3));
    file.append(kind, input.ConsumeRandomLengthString());
  }
  file.append(FrameKind::kLinks, item_for(2, ""));
  file.write_header();
  const bool is_damaged = input.ConsumeBool();
  if (is_damaged) {
    const auto place = input.ConsumeIntegralInRange<std::uint64_t>(0, file.header.bytes - 1);
    std::uint8_t byte = 0;
    file.read(place, &byte, 1);
    byte ^= input.ConsumeIntegralInRange<std::uint8_t>(1, 255);
    file.write(place, bytes_of(byte));
  }

  const test::FakeClock clock;
  Zone zone = memory.format({.journal = true, .preload = true}, 1, clock, 4096);
  try {
    read_state(folder.path, zone, clock);
    require(!is_damaged, "a damaged state is refused");
  } catch (const std::runtime_error&) {
    require(zone.cache().stats().links == 0 && !zone.log().is_ready(),
            "a refused state leaves nothing");
  }
  CachedLink buffer;
  require(!zone.cache().peek(zone.hashed(kKey), buffer), "a revoked link does not come back");
  return 0;
}
