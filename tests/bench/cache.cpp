// The cache alone, without NGINX.

#include <benchmark/benchmark.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <map>
#include <memory>
#include <vector>

#include "tests/bench/numbered_cache.hpp"

namespace edgelink::test {
namespace {

using Code = std::array<char, 7>;
constexpr std::size_t kTraceLength = 1 << 22;

// Zipf 1.0 requests, drawn beforehand.
class Trace {
 public:
  Trace(std::uint64_t links, std::uint64_t seed) : codes_(kTraceLength) {
    Zipf zipf(links, 1.0, seed);
    for (Code& code : codes_) {
      std::copy_n(code_of(zipf()).begin(), code.size(), code.begin());
    }
  }

  bool hit(NumberedCache& cache) {
    const Code& code = codes_[next_++ % kTraceLength];
    return cache.find(hashed({code.data(), code.size()}), kNow, cache.last) ==
           LinkCache::Found::kLink;
  }

 private:
  std::vector<Code> codes_;
  std::size_t next_ = 0;
};

struct Workload {
  Workload(std::uint64_t links, std::size_t bytes)
      : cache(bytes), own(links, 1), neighbours(links, 2) {
    cache.put_range(0, links);
  }

  NumberedCache cache;
  Trace own;
  Trace neighbours;
};

Workload& workload_for(std::int64_t links, std::int64_t megabytes) {
  static std::map<std::pair<std::int64_t, std::int64_t>, Workload> made;
  return made.try_emplace({links, megabytes}, links, megabytes * kMiB).first->second;
}

void pin_to(int cpu) {
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(cpu, &set);
  sched_setaffinity(0, sizeof set, &set);
}

// A second process that hits the same cache from another CPU for as long as this object lives.
class Neighbour {
 public:
  explicit Neighbour(Workload& workload) {
    std::array<int, 2> ready{};
    if (pipe(ready.data()) != 0) std::abort();
    pid_ = fork();
    if (pid_ < 0) std::abort();
    if (pid_ == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      pin_to(1);
      for (std::size_t i = 0;; ++i) {
        if (i == kTraceLength / 8) close(ready[1]);
        workload.neighbours.hit(workload.cache);
      }
    }
    close(ready[1]);
    if (char byte = 0; read(ready[0], &byte, 1) != 0) std::abort();
    close(ready[0]);
  }
  Neighbour(const Neighbour&) = delete;
  Neighbour& operator=(const Neighbour&) = delete;
  ~Neighbour() {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

 private:
  pid_t pid_ = 0;
};

// The time for one process's hit. The other process, if any, does the same work.
void hit(benchmark::State& state) {
  pin_to(0);
  Workload& workload = workload_for(state.range(0), state.range(1));
  const auto neighbour = state.range(2) == 2 ? std::make_unique<Neighbour>(workload) : nullptr;
  for ([[maybe_unused]] auto iteration : state) {
    if (!workload.own.hit(workload.cache)) return state.SkipWithError("a link was not held");
  }
}

BENCHMARK(hit)
    ->ArgNames({"links", "megabytes", "processes"})
    ->ArgsProduct({{1, 100'000, 360'000}, {64}, {1, 2}})
    ->ArgsProduct({{1'000'000, 10'000'000}, {2048}, {1}})
    ->Iterations(kTraceLength / 2)
    ->UseRealTime();

// Making a link and storing it in a full cache.
void evict(benchmark::State& state) {
  NumberedCache cache(64 * kMiB);
  std::uint64_t number = 500'000;
  cache.put_range(0, number);
  for ([[maybe_unused]] auto iteration : state) {
    cache.put(number++);
  }
}

BENCHMARK(evict)->Iterations(200'000)->UseRealTime();

}  // namespace
}  // namespace edgelink::test

BENCHMARK_MAIN();
