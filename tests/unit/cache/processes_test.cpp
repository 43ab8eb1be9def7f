#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>
#include <random>

#include "tests/bench/numbered_cache.hpp"
#include "tests/harness/wait.hpp"

namespace edgelink::test {
namespace {

pid_t fork_to(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (child < 0) throw std::runtime_error("cannot fork");
  if (child != 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  _exit(work() ? 0 : 1);
}

int wait_status(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

// Reads, replaces and drops a few links of many lengths. False if it ever reads a wrong target.
bool churn(NumberedCache& cache, std::uint64_t seed, std::uint64_t steps) {
  std::mt19937_64 random(seed);
  for (; steps > 0; --steps) {
    const std::uint64_t number = random() % 200;
    const std::size_t bytes = 30 + number * number / 10;
    const std::uint64_t action = random() % 8;
    if (action == 0) {
      cache.drop(hashed(code_of(number)));
    } else if (action == 1 || !cache.has(number)) {
      cache.put(number, bytes);
    } else if (cache.last.link.target != target_of(code_of(number), bytes)) {
      return false;
    }
  }
  return true;
}

struct FatalGuard final : StoreGuard {  // NOLINT(cppcoreguidelines-virtual-class-destructor)
  bool allows() const noexcept override { return raise(SIGKILL) == 0; }
};

TEST(CacheProcesses, ShareOneShardWithoutAWrongAnswer) {
  for (const bool admission : {false, true}) {
    NumberedCache cache(kSmallestCacheBytes, {.admission = admission});
    std::vector<pid_t> children(4);
    for (std::uint64_t seed = 0; seed < children.size(); ++seed) {
      children[seed] = fork_to([&] { return churn(cache, seed, 30'000); });
    }
    for (const pid_t child : children) {
      EXPECT_EQ(wait_status(child), 0);
    }
    EXPECT_GT(cache.stats().evictions, 0);
    EXPECT_EQ(cache.count_held(0, 200), cache.stats().links);
  }
}

TEST(CacheProcesses, ADeadLockHolderCostsOnlyItsShard) {
  NumberedCache cache(4 * kMiB);  // 16 shards
  cache.put_range(0, 3200);
  const int status = wait_status(fork_to([&] {
    cache.store_missing(hashed(code_of(0)), kLater, FatalGuard());
    return false;
  }));
  ASSERT_TRUE(WIFSIGNALED(status));

  EXPECT_EQ(cache.stats().shard_resets, 1);
  EXPECT_FALSE(cache.has(0));
  EXPECT_NEAR(static_cast<double>(cache.count_held(0, 3200)), 3000, 60);
  cache.put_range(0, 3200);
  EXPECT_EQ(cache.count_held(0, 3200), 3200);
  EXPECT_EQ(cache.stats().shard_resets, 1);
}

TEST(CacheProcesses, SurviveAWriterKilledAtAnyInstruction) {
  NumberedCache cache(kSmallestCacheBytes);
  std::uint64_t seed = 0;
  wait_until("8 writers to die holding the lock", [&] {
    const pid_t writer = fork_to([&] {
      ualarm(1000 + seed % 1000, 0);
      return churn(cache, seed, UINT64_MAX);
    });
    EXPECT_TRUE(WIFSIGNALED(wait_status(writer)));
    EXPECT_TRUE(churn(cache, ++seed, 300));
    return cache.stats().shard_resets >= 8;
  });
  EXPECT_EQ(cache.count_held(0, 200), cache.stats().links);
}

}  // namespace
}  // namespace edgelink::test
