#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "nginx-module/lookup/clock.hpp"
#include "nginx-module/lookup/zone.hpp"

namespace edgelink::test {

struct FakeClock final : Clock {
  std::int64_t unix_ms() const noexcept override { return now; }
  std::int64_t steady_ms() const noexcept override { return now; }

  std::int64_t now = 1'800'000'000'000;
};

// A small zone on the heap.
class ZoneMemory {
 public:
  Zone format(const CacheOptions& options, std::uint64_t seed, const Clock& clock) {
    Zone::format(block_->bytes, options, seed, clock.steady_ms());
    return Zone(block_->bytes);
  }

 private:
  struct alignas(64) Block {
    std::array<std::byte, 192 * 1024> bytes;
  };
  std::unique_ptr<Block> block_ = std::make_unique<Block>();
};

}  // namespace edgelink::test
