#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>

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
  Zone format(const CacheOptions& options, std::uint64_t seed, const Clock& clock,
              std::size_t filter_bytes = 0) {
    Zone::format(block_->bytes, options, seed, clock.steady_ms());
    block_->filter.fill({});
    return {block_->bytes, std::span(block_->filter).first(filter_bytes)};
  }

 private:
  struct alignas(64) Block {
    std::array<std::byte, 192 * 1024> bytes;
    std::array<std::byte, 4096> filter;
  };
  std::unique_ptr<Block> block_ = std::make_unique<Block>();
};

}  // namespace edgelink::test
