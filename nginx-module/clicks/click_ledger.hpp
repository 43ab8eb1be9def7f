#pragma once

#include <atomic>
#include <cstdint>

namespace edgelink {

// Where one worker's clicks stand.
struct ClickBalance {
  std::int64_t writer = 0;
  std::uint64_t accepted = 0;     // in the batches that Redis has confirmed
  std::uint64_t unconfirmed = 0;  // held by the worker alone
};

// A worker's balance in shared memory. A worker that is killed cannot say what it held, and that is
// minutes of clicks if Redis was down. So its replacement reads this, and says it.
class ClickLedger {
 public:
  // Clicks move from unconfirmed to accepted. In this order a kill in between has them in both.
  void write(const ClickBalance& balance) noexcept {
    writer_ = balance.writer;
    accepted_ = balance.accepted;
    unconfirmed_ = balance.unconfirmed;
  }

  ClickBalance take() noexcept {
    return {writer_.load(), accepted_.exchange(0), unconfirmed_.exchange(0)};
  }

 private:
  std::atomic<std::int64_t> writer_{0};
  std::atomic<std::uint64_t> accepted_{0};
  std::atomic<std::uint64_t> unconfirmed_{0};
};

}  // namespace edgelink
