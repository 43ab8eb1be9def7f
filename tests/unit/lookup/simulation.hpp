#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "nginx-module/lookup/lookups.hpp"
#include "nginx-module/state/state.hpp"
#include "tests/harness/files.hpp"
#include "tests/unit/lookup/fakes.hpp"
#include "tests/unit/lookup/model_database.hpp"

namespace edgelink::test {

// Two workers' real lookup and log code over one real zone, in a world that a seed drives: replies
// are read, delayed and dropped, the replica lags, Redis misses writes and rolls back, the log is
// pruned, failovers and restores lose commits, a copy writes to Redis, the database's clock jumps,
// and the edge restarts. Most edges have a filter of known codes, half preload, and some restart
// from a state that may be torn or outdated. Every answer is held against the promises.
class Simulation {
 public:
  // What the answers were, so that a run which exercises nothing can be told from one that passes.
  using Tally = std::map<std::string, int>;

  // A safeguard to take away, so as to show that the checks can fail.
  enum class Without {
    kNothing,
    kReadSeq,    // every record claims to have been read just now
    kTimelines,  // a restore or a copy stays on the timeline that it came from
    kWaiting,    // the filter denies a code without waiting for a poll
    kPageCheck,  // a page of codes is believed whatever history it comes from
    kLoadAgain,  // an import that lists no codes passes for one that made no links
    kSaving,     // a proof does not wait for the disk
  };

  Simulation(std::uint32_t seed, Without without, Tally& tally);
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation();

  // The first broken promise; empty if there was none.
  std::string run(int steps);

 private:
  // NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): its definition is final
  struct Process;
  // NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): its definition is final
  struct Visitor;
  struct Exchange {
    Question* question;
    Tier tier;
    const ModelLink* link;
    std::optional<Answer> answer;
    int losses_before = 0;
  };
  struct Page {
    CodePageRequest request;
    ModelDatabase::Page read;
    std::int64_t epoch;
    std::map<std::string, Answer> answers;
  };
  struct Poll {
    Process* process;
    PollRequest request;
    PollReply reply;
    int losses_before;
    int news_before;
    int polls_before;
  };

  std::size_t below(std::size_t limit) { return random_() % limit; }
  bool one_in(std::size_t chances) { return !is_calm_ && below(chances) == 0; }
  std::int64_t database_clock_us() const { return (clock_.now + clock_step_ms_) * 1000; }
  const ModelLink& link_named(std::string_view code) const;

  void step();
  void restart_edge();
  void visit(const ModelLink& link);
  void write(const ModelLink& link);
  void move_an_exchange();
  void send_poll();
  void deliver_a_poll();
  void use_up_allowance();
  void move_a_page();
  void judge_completeness();
  void save_state();
  void start_from_state(std::int64_t proven);
  void upset();
  std::int64_t next_timeline();
  void let_a_copy_write();
  void step_clock();
  void go_back_to(std::size_t length);
  void note_lost_news();
  void note_missing_links();
  bool may_hold_lost_changes() const { return polls_since_lost_news_ == 0; }
  void expect_recovery();
  void judge(const Visitor& visitor, const Outcome& outcome);
  void judge_redirect(const ModelLink& link, const Outcome& outcome);
  void judge_not_found(const Visitor& visitor);
  void judge_filtered(const ModelLink& link, bool existed_on_arrival, int losses_on_arrival);

  std::mt19937 random_;
  const Without without_;
  bool is_calm_ = false;
  Tally& tally_;
  std::string broken_promise_;
  FakeClock clock_;

  std::vector<ModelLink> links_;
  std::deque<std::string> targets_;
  std::map<const ModelLink*, std::int64_t> primary_denied_at_ms_;
  ModelDatabase database_;
  std::int64_t clock_step_ms_ = 0;
  bool has_clock_stepped_ = false;
  std::int64_t last_timeline_ = database_.timeline;
  int losses_ = 0;
  std::map<const ModelLink*, int> last_loss_without_;  // the last after which the link was missing
  std::map<const ModelLink*, VersionedRecord> redis_;
  std::map<const ModelLink*, VersionedRecord> redis_snapshot_;
  std::array<bool, 3> is_up_{true, true, true};

  ZoneMemory memory_;
  std::optional<Zone> zone_;
  // A zone needs one poll after it last heard from a lost history.
  int lost_news_ = 0;
  int polls_since_lost_news_ = 0;
  Source last_source_ = Source::kNone;
  std::string last_target_;
  std::vector<std::unique_ptr<Process>> processes_;
  std::vector<std::unique_ptr<Visitor>> visitors_;
  std::vector<Exchange> exchanges_;
  std::vector<Poll> polls_;
  std::vector<Page> pages_;

  std::optional<TempDir> folder_;
  std::optional<StateWriter> writer_;
  std::string outdated_state_;
  std::int64_t proven_timeline_ = 0;
  std::int64_t proven_before_restart_ = 0;
};

}  // namespace edgelink::test
