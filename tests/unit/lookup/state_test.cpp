#include <gtest/gtest.h>

#include "nginx-module/lookup/log_follower.hpp"
#include "nginx-module/state/state_reader.hpp"
#include "nginx-module/state/state_writer.hpp"
#include "tests/harness/files.hpp"
#include "tests/unit/lookup/fakes.hpp"

namespace edgelink::test {
namespace {

// One master's zone and cache manager.
struct StatefulEdge {
  StatefulEdge(const TempDir& folder, const FakeClock& clock)
      : zone(memory.format({.journal = true}, 1, clock)),
        follower(zone, zone.counters()[0], clock, 1) {
    read_state(folder.path(), zone, clock);
    writer.emplace(folder.path(), zone, clock, [] { return ""; });
  }

  void revoke_at(std::int64_t seq) {
    follower.apply(follower.next_request(10),
                   {.lineage = {1, 1},
                    .head_seq = seq,
                    .from_primary = true,
                    .has_cursor_row = true,
                    .changes = {{seq, LoggedChange::Effect::kRevoked, {.code = "phish"}}}});
  }
  std::int64_t save() {
    EXPECT_EQ(writer->step().fault, "");
    return zone.saved_seq();
  }

  ZoneMemory memory;
  Zone zone;
  LogFollower follower;
  std::optional<StateWriter> writer;
};

TEST(State, ANewMasterReportsOnlyWhatTheFileHasAndNeverTakesItBack) {
  const TempDir folder;
  FakeClock clock;
  StatefulEdge old_edge(folder, clock);
  old_edge.revoke_at(10);
  EXPECT_EQ(old_edge.zone.saved_seq(), 0);
  EXPECT_EQ(old_edge.save(), 10);

  StatefulEdge new_edge(folder, clock);
  new_edge.revoke_at(20);
  EXPECT_EQ(new_edge.save(), 10);
  old_edge.revoke_at(30);
  EXPECT_EQ(old_edge.save(), 30);
  old_edge.writer.reset();
  ++clock.now;
  EXPECT_EQ(new_edge.save(), 20);
  EXPECT_EQ(StatefulEdge(folder, clock).zone.log().cursor, 30);
  new_edge.revoke_at(40);
  EXPECT_EQ(new_edge.save(), 40);
}

TEST(State, IsAsOldAsItsLastPollAndTooOldIfTheClockWasSetBack) {
  constexpr std::int64_t kHourMs = 3'600'000;
  const TempDir folder;
  FakeClock clock;
  StatefulEdge edge(folder, clock);
  edge.revoke_at(10);
  edge.save();
  clock.now += kHourMs;
  EXPECT_EQ(StatefulEdge(folder, clock).zone.log().lag_ms(clock.now), kHourMs);
  clock.now -= 2 * kHourMs;
  EXPECT_GT(StatefulEdge(folder, clock).zone.log().lag_ms(clock.now), 6 * 24 * kHourMs);
}

}  // namespace
}  // namespace edgelink::test
