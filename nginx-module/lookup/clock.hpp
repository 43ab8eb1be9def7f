#pragma once

#include <cstdint>

namespace edgelink {

class Clock {
 public:
  // For expiry and cache lifetimes.
  virtual std::int64_t unix_ms() const noexcept = 0;
  // For deadlines and leases. Every process on the machine reads the same value.
  virtual std::int64_t steady_ms() const noexcept = 0;

 protected:
  ~Clock() = default;
};

}  // namespace edgelink
