#pragma once

#include <cstdint>
#include <random>

namespace edgelink {

// Spreads out lifetimes and retries that would otherwise end together.
class Jitter {
 public:
  explicit Jitter(std::uint32_t seed) : random_(seed) {}

  // `length`, less a random part of at most `percent` of it.
  std::int64_t shorten(std::int64_t length, int percent) noexcept {
    return length - std::uniform_int_distribution<std::int64_t>(0, length * percent / 100)(random_);
  }

 private:
  std::minstd_rand random_;
};

}  // namespace edgelink
