#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "nginx-module/lookup/lookups.hpp"
#include "tests/unit/lookup/fakes.hpp"
#include "tests/unit/lookup/model_database.hpp"

namespace edgelink::test {

// Two workers' real lookup and log code over one real zone, in a world that a seed drives: replies
// are read, delayed and dropped, the replica lags, Redis misses writes and rolls back, the log is
// pruned, failovers lose commits, and the edge restarts. Every answer is held against the promises.
class Simulation {
 public:
  // What the answers were, so that a run which exercises nothing can be told from one that passes.
  using Tally = std::map<std::string, int>;

  // Without the rule, every record claims to be the newest, so no read_seq can refuse one.
  Simulation(std::uint32_t seed, bool with_read_seq_rule, Tally& tally);
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation();

  // The first broken promise; empty if there was none.
  std::string run(int steps);

 private:
  struct Process;
  struct Visitor;
  struct Exchange {
    Question* question;
    Tier tier;
    const ModelLink* link;
    std::optional<Answer> answer;
  };
  struct Poll {
    Process* process;
    PollRequest request;
    PollReply reply;
    int failovers_before;
  };
  struct Facts {
    bool was_created = false;
    std::int64_t primary_denied_at_ms = 0;
    int restore_lost_in_failover = 0;
  };

  std::size_t below(std::size_t limit) { return random_() % limit; }
  bool one_in(std::size_t chances) { return below(chances) == 0; }
  Facts& facts(const ModelLink& link) { return facts_[&link - links_.data()]; }
  const ModelLink& link_named(std::string_view code) const;

  void step();
  void restart_edge();
  void visit();
  void write();
  void move_an_exchange();
  void send_poll();
  void deliver_a_poll();
  void upset();
  void lose_commits();
  void judge(const Visitor& visitor, const Outcome& outcome);
  void judge_redirect(const ModelLink& link, const Outcome& outcome);
  void judge_not_found(const Visitor& visitor);

  std::mt19937 random_;
  const bool with_rule_;
  Tally& tally_;
  std::string broken_promise_;
  FakeClock clock_;

  std::vector<ModelLink> links_;
  std::vector<Facts> facts_;
  ModelDatabase database_;
  int failovers_ = 0;
  std::map<const ModelLink*, VersionedRecord> redis_;
  std::map<const ModelLink*, VersionedRecord> redis_snapshot_;
  std::array<bool, 3> is_up_{true, true, true};

  ZoneMemory memory_;
  std::optional<Zone> zone_;
  int failovers_noticed_ = 0;
  std::set<std::int64_t> changes_polled_;
  std::vector<std::unique_ptr<Process>> processes_;
  std::vector<std::unique_ptr<Visitor>> visitors_;
  std::vector<Exchange> exchanges_;
  std::vector<Poll> polls_;
};

}  // namespace edgelink::test
