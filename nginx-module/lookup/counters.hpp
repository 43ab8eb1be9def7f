#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "nginx-module/lookup/transport.hpp"

namespace edgelink {

// Old and new workers share a slot during a reload, so it is atomic.
class SharedCount {
 public:
  void add(std::uint64_t amount = 1) noexcept {
    value_.fetch_add(amount, std::memory_order_relaxed);
  }
  std::uint64_t value() const noexcept { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> value_{0};
};

inline constexpr std::array<unsigned, 10> kAnswerStatuses{302, 301, 307, 308, 404,
                                                          410, 200, 405, 429, 503};
inline constexpr std::array<std::int64_t, 10> kLatencyBoundsMs{1,  2,   5,   10,  25,
                                                               50, 100, 250, 500, 1000};

// One worker's counters in the zone, on cache lines of their own.
struct alignas(64) WorkerCounters {
  struct Answers {
    std::array<SharedCount, kAnswerStatuses.size()> by_status;
    std::array<SharedCount, kLatencyBoundsMs.size() + 1> by_latency;
    SharedCount total_ms;
  };
  struct Backend {
    SharedCount questions;
    SharedCount skipped;
    SharedCount refused_answers;
    SharedCount errors;
    std::atomic<std::int64_t> open_until_ms{0};  // renewed for as long as the breaker is open
  };

  std::array<Answers, kSourceNames.size()> answers;
  std::array<Backend, kTierNames.size()> backends;
  SharedCount lookups;
  SharedCount coalesced;
  SharedCount refreshes;
  SharedCount changes_applied;
  SharedCount unknown_hosts;
  SharedCount zone_resets;
  SharedCount clicks_dropped;
  SharedCount clicks_without_breakdown;

  void count_answer(unsigned status, Source source, std::int64_t elapsed_ms) noexcept {
    Answers& counts = answers[index_of(source)];
    const auto* known = std::find(kAnswerStatuses.begin(), kAnswerStatuses.end() - 1, status);
    counts.by_status[known - kAnswerStatuses.begin()].add();
    const auto* bound = std::find_if(kLatencyBoundsMs.begin(), kLatencyBoundsMs.end(),
                                     [&](std::int64_t most) { return elapsed_ms <= most; });
    counts.by_latency[bound - kLatencyBoundsMs.begin()].add();
    if (elapsed_ms > 0) counts.total_ms.add(elapsed_ms);
  }
};

// Workers beyond this many share slots.
using ZoneCounters = std::array<WorkerCounters, 32>;

// The sum over workers of what `pick` reads from each.
template <typename Pick>
std::uint64_t total(const ZoneCounters& counters, Pick pick) {
  std::uint64_t sum = 0;
  for (const WorkerCounters& worker : counters) {
    sum += pick(worker);
  }
  return sum;
}

inline std::uint64_t total_of(const ZoneCounters& counters, SharedCount WorkerCounters::* count) {
  return total(counters, [&](const WorkerCounters& worker) { return (worker.*count).value(); });
}

// The number of answers for which `wanted(status, source)` holds.
template <typename Wanted>
std::uint64_t total_answers(const ZoneCounters& counters, Wanted wanted) {
  std::uint64_t sum = 0;
  for (std::size_t source = 0; source < kSourceNames.size(); ++source) {
    for (std::size_t status = 0; status < kAnswerStatuses.size(); ++status) {
      if (!wanted(kAnswerStatuses[status], static_cast<Source>(source))) continue;
      sum += total(counters, [&](const WorkerCounters& worker) {
        return worker.answers[source].by_status[status].value();
      });
    }
  }
  return sum;
}

}  // namespace edgelink
