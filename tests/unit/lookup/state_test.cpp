#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "nginx-module/lookup/log_follower.hpp"
#include "nginx-module/lookup/preload.hpp"
#include "nginx-module/state/state.hpp"
#include "tests/harness/files.hpp"
#include "tests/unit/lookup/fakes.hpp"

namespace {
bool disk_fails_to_sync = false;
}

// Stands in for the C library's, since no real disk fails on demand.
extern "C" int fsync(int fd) {
  if (!disk_fails_to_sync) return static_cast<int>(syscall(SYS_fsync, fd));
  errno = EIO;
  return -1;
}

namespace edgelink::test {
namespace {

// One master's zone and cache manager.
struct StatefulEdge {
  StatefulEdge(const TempDir& folder, const FakeClock& clock)
      : zone(memory.format({.journal = true, .preload = true}, 1, clock, 4096)),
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
  // The seq that it reports after a step that fails.
  std::int64_t fail_to_save() {
    EXPECT_NE(writer->step().fault, "");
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

TEST(State, AMasterWithoutTheLockReportsNothingUntilThereIsAFile) {
  const TempDir folder;
  const FakeClock clock;
  StatefulEdge holder(folder, clock);
  StatefulEdge other(folder, clock);
  holder.save();
  other.revoke_at(20);
  EXPECT_EQ(other.save(), 0);
  holder.revoke_at(10);
  holder.save();
  EXPECT_EQ(other.save(), 10);
}

// The file has seq 10, and the zone has a later revocation.
class StateOnABadDisk : public testing::Test {
 protected:
  StateOnABadDisk() {
    edge.revoke_at(10);
    edge.save();
    edge.revoke_at(20);
  }

  void expect_recovery() {
    clock.now += 60'000;
    edge.revoke_at(30);
    EXPECT_EQ(edge.save(), 30);
    EXPECT_EQ(StatefulEdge(folder, clock).zone.log().cursor, 30);
  }

  TempDir folder;
  std::string file = folder.path("state");
  FakeClock clock;
  StatefulEdge edge{folder, clock};
};

TEST_F(StateOnABadDisk, AFullOneLosesTheFileAndHoldsNoProofOpen) {
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit full{std::filesystem::file_size(file), usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &full);
  const std::int64_t reported = edge.fail_to_save();
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(reported, 20);
  EXPECT_FALSE(std::filesystem::exists(file));
  expect_recovery();
}

TEST_F(StateOnABadDisk, ARemovalThatMayNotLastHoldsProofsOpen) {
  disk_fails_to_sync = true;
  EXPECT_EQ(edge.fail_to_save(), 10);
  EXPECT_FALSE(std::filesystem::exists(file));
  EXPECT_EQ(edge.save(), 10);
  disk_fails_to_sync = false;
  expect_recovery();
}

TEST_F(StateOnABadDisk, AnUnwritableOneHoldsProofsOpen) {
  edge.writer.emplace(folder.path(), edge.zone, clock, [] { return ""; });
  chmod(file.c_str(), 0444);
  chmod(folder.path().c_str(), 0555);
  const uid_t user = geteuid();
  ASSERT_EQ(seteuid(user == 0 ? 65534 : user), 0);
  EXPECT_LE(edge.fail_to_save(), 10);
  ASSERT_EQ(seteuid(user), 0);
  chmod(folder.path().c_str(), 0755);
  expect_recovery();
}

TEST_F(StateOnABadDisk, AFileThatCanBeNeitherReadNorRemovedHoldsProofsOpen) {
  edge.writer.emplace(folder.path(), edge.zone, clock, [] { return ""; });
  std::filesystem::remove(file);
  std::filesystem::create_directory(file);
  EXPECT_LE(edge.fail_to_save(), 10);
  std::filesystem::remove(file);
  expect_recovery();
}

TEST(State, BringsBackNoLinkThatWasFoundGoneAndDeniesNoBadRow) {
  struct Always final : StoreGuard {  // NOLINT(cppcoreguidelines-virtual-class-destructor)
    bool allows() const noexcept override { return true; }
  };
  const TempDir folder;
  FakeClock clock;
  StatefulEdge edge(folder, clock);
  edge.revoke_at(10);
  const Preload preload(edge.zone);
  preload.skip_load();
  const HashedKey gone = edge.zone.hashed({.code = "gone"});
  const HashedKey bad = edge.zone.hashed({.code = "bad"});
  const HashedKey dropped = edge.zone.hashed({.code = "dropped"});
  for (const HashedKey& key : {gone, dropped}) {
    edge.zone.cache().store(key, {.target = "https://example.com/"}, clock.now, Always());
  }
  edge.save();
  CachedLink buffer;
  EXPECT_TRUE(StatefulEdge(folder, clock).zone.cache().peek(gone, buffer));
  EXPECT_TRUE(StatefulEdge(folder, clock).zone.known_codes().lacks(bad.hash));

  edge.zone.cache().drop(dropped);
  edge.zone.cache().store_missing(gone, clock.now, Always());
  EXPECT_TRUE(preload.store(bad, {Answer::Kind::kCorrupt}, edge.zone.log().epoch, clock.now));
  clock.now += 1000;
  edge.save();
  EXPECT_FALSE(StatefulEdge(folder, clock).zone.cache().peek(gone, buffer));
  EXPECT_FALSE(StatefulEdge(folder, clock).zone.cache().peek(dropped, buffer));
  EXPECT_FALSE(StatefulEdge(folder, clock).zone.known_codes().lacks(bad.hash));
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
