#include "tests/unit/lookup/simulation.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

#include "common/text.hpp"

namespace edgelink::test {
namespace {

using Without = Simulation::Without;

constexpr int kStepsPerSeed = 500;

// How many runs end in each broken promise.
Simulation::Tally broken_promises(Without without, std::uint32_t runs = 300) {
  Simulation::Tally answers;
  Simulation::Tally broken;
  for (std::uint32_t seed = 1; seed <= runs; ++seed) {
    ++broken[Simulation(seed, without, answers).run(kStepsPerSeed)];
  }
  return broken;
}

TEST(Simulation, KeepsThePromisesForEverySeed) {
  const char* asked = std::getenv("EDGELINK_SIMULATION_SEEDS");
  const auto seeds = parse_number<std::uint32_t>(asked != nullptr ? asked : "").value_or(3000);
  Simulation::Tally tally;
  for (std::uint32_t seed = 1; seed <= seeds; ++seed) {
    ASSERT_EQ(Simulation(seed, Without::kNothing, tally).run(kStepsPerSeed), "") << "seed " << seed;
  }
  for (const char* exercised :
       {"redirect from shm", "redirect from stale", "redirect from redis", "redirect from replica",
        "redirect from primary", "gone from shm", "gone from redis", "not found from shm",
        "not found from primary", "not found from filter", "unavailable from none", "zone reset",
        "redirect checked after a loss", "complete zone", "start from state", "state ignored"}) {
    EXPECT_GT(tally[exercised], 100) << exercised;
  }
}

TEST(Simulation, FailsWithoutTheReadSeqRule) {
  Simulation::Tally broken = broken_promises(Without::kReadSeq);
  EXPECT_GT(broken["a disabled link came back"], 15);
  EXPECT_GT(broken["an edit went back"], 15);
}

TEST(Simulation, FailsWithoutTimelines) {
  EXPECT_GT(broken_promises(Without::kTimelines)["a lost link was served"], 5);
}

TEST(Simulation, FailsWithoutEachSafeguardOfTheFilter) {
  for (const Without without : {Without::kWaiting, Without::kPageCheck, Without::kLoadAgain}) {
    EXPECT_GT(broken_promises(without)["the filter denied a link"], 2) << index_of(without);
  }
}

TEST(Simulation, FailsIfProofsDoNotWaitForTheDisk) {
  Simulation::Tally broken = broken_promises(Without::kSaving, 1500);
  EXPECT_GT(broken["a disabled link came back"] + broken["an edit went back"], 2);
}

TEST(Simulation, RepeatsExactlyForOneSeed) {
  Simulation::Tally first;
  Simulation::Tally second;
  Simulation(7, Without::kNothing, first).run(kStepsPerSeed);
  Simulation(7, Without::kNothing, second).run(kStepsPerSeed);
  EXPECT_EQ(first, second);
}

}  // namespace
}  // namespace edgelink::test
