#include "tests/unit/lookup/simulation.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

#include "common/text.hpp"

namespace edgelink::test {
namespace {

constexpr int kStepsPerSeed = 500;

TEST(Simulation, KeepsThePromisesForEverySeed) {
  const char* asked = std::getenv("EDGELINK_SIMULATION_SEEDS");
  const auto seeds = parse_number<std::uint32_t>(asked != nullptr ? asked : "").value_or(3000);
  Simulation::Tally tally;
  for (std::uint32_t seed = 1; seed <= seeds; ++seed) {
    ASSERT_EQ(Simulation(seed, true, tally).run(kStepsPerSeed), "") << "seed " << seed;
  }
  for (const char* exercised :
       {"redirect from shm", "redirect from stale", "redirect from redis", "redirect from replica",
        "redirect from primary", "gone from shm", "gone from redis", "not found from shm",
        "not found from primary", "unavailable from none", "zone reset"}) {
    EXPECT_GT(tally[exercised], 100) << exercised;
  }
}

TEST(Simulation, FailsWithoutTheReadSeqRule) {
  Simulation::Tally tally;
  int revivals = 0;
  for (std::uint32_t seed = 1; seed <= 100; ++seed) {
    revivals += Simulation(seed, false, tally).run(kStepsPerSeed) == "a disabled link came back";
  }
  EXPECT_GT(revivals, 25);
}

TEST(Simulation, RepeatsExactlyForOneSeed) {
  Simulation::Tally first;
  Simulation::Tally second;
  Simulation(7, true, first).run(kStepsPerSeed);
  Simulation(7, true, second).run(kStepsPerSeed);
  EXPECT_EQ(first, second);
}

}  // namespace
}  // namespace edgelink::test
