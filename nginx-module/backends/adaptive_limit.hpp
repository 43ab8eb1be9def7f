#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace edgelink {

// How many rows to ask of one statement. A fixed number that a slow disk or link cannot deliver in
// time would fail again at every retry.
class AdaptiveLimit {
 public:
  AdaptiveLimit(std::size_t least, std::size_t first, std::size_t most) noexcept
      : least_(least), most_(most), value_(first) {}

  std::size_t value() const noexcept { return value_; }

  void failed() noexcept { value_ = std::max(least_, value_ / 4); }
  void grow() noexcept { value_ = std::min(most_, value_ * 3 / 2); }

  void succeeded(std::size_t rows, std::int64_t took_ms, std::int64_t timeout_ms) noexcept {
    if (rows >= value_ && took_ms * 2 < timeout_ms) grow();
  }

 private:
  std::size_t least_;
  std::size_t most_;
  std::size_t value_;
};

}  // namespace edgelink
