#include "tests/unit/lookup/simulation.hpp"

#include <algorithm>

namespace edgelink::test {
namespace {

using ChangeKind = ModelDatabase::Kind;

constexpr int kSimulatedLinks = 6;
constexpr LookupPolicy kSimulatedPolicy{
    .link_ttl_ms = 300, .not_found_ttl_ms = 200, .stale_ms = 2000, .poll_wait_ms = 250};

std::string target_prefix(const ModelLink& link) {
  return "https://example.com/" + link.code + "/";
}

}  // namespace

struct Simulation::Process final : Transport {
  Process(Simulation& simulation, int index)
      : world(simulation),
        lookups(*world.zone_, world.zone_->counters()[index], world.clock_, *this, index + 1),
        follower(*world.zone_, world.zone_->counters()[index], world.clock_, index + 1) {}

  Asked ask(Tier tier, Question& question) noexcept override {
    if (!world.is_up_[index_of(tier)]) return Asked::kUnavailable;
    world.exchanges_.push_back({&question, tier, &world.link_named(question.key().code)});
    return Asked::kYes;
  }
  void refill(LinkKey key, const VersionedRecord& record, bool overwrite) noexcept override {
    const ModelLink* link = &world.link_named(key.code);
    if (overwrite || !world.redis_.contains(link)) world.redis_[link] = record;
  }
  bool is_starting() const noexcept override { return false; }
  void resume_after(std::int64_t /*delay_ms*/) noexcept override {}

  Simulation& world;
  Lookups lookups;
  LogFollower follower;
};

// Takes the same steps as the request handler.
struct Simulation::Visitor final : Waiter {
  Visitor(Simulation& simulation, Lookups& its_lookups, const ModelLink& its_link)
      : world(simulation),
        lookups(its_lookups),
        link(its_link),
        key(world.zone_->hashed({.code = link.code})),
        cursor_on_arrival(world.zone_->log().is_ready() ? world.zone_->log().cursor.load() : 0) {}

  void arrive() {
    CachedLink buffer;
    if (const auto hit = lookups.cached(key, kSimulatedPolicy, buffer)) return finish(*hit);
    world.use_up_allowance();
    if (!lookups.start(key, kSimulatedPolicy, *this)) finish({});
    const KnownCodes& known = world.zone_->known_codes();
    if (world.without_ == Without::kWaiting) known.answer_through(known.last_ticket());
  }

  void finish(const Outcome& outcome) noexcept override {
    leave();
    is_done = true;
    CachedLink buffer;
    const bool failed = outcome.kind == Outcome::Kind::kUnavailable;
    world.judge(*this, failed ? lookups.fallback(key, kSimulatedPolicy, buffer) : outcome);
  }

  Simulation& world;
  Lookups& lookups;
  const ModelLink& link;
  const HashedKey key;
  const std::int64_t cursor_on_arrival;
  const bool existed_on_arrival =
      world.database_.latest(link, world.database_.history.size()) != nullptr;
  const std::int64_t timeline_on_arrival = world.zone_->log().lineage.timeline();
  const int losses_on_arrival = world.losses_;
  bool is_done = false;
};

Simulation::Simulation(std::uint32_t seed, Without without, Tally& tally)
    : random_(seed), without_(without), tally_(tally) {
  if (without == Without::kLoadAgain) database_.unlisted_code = " ";
  for (int i = 0; i < kSimulatedLinks; ++i) {
    const std::string code(1, static_cast<char>('a' + i));
    links_.push_back({code});
    if (one_in(3)) links_.back().expires_at_ms = clock_.now + static_cast<int>(below(2000));
  }
  if (one_in(6) || without == Without::kSaving) folder_.emplace();
  restart_edge();
}

Simulation::~Simulation() = default;

const ModelLink& Simulation::link_named(std::string_view code) const {
  return links_.at(code[0] - 'a');
}

std::string Simulation::run(int steps) {
  for (int i = 0; i < steps && broken_promise_.empty(); ++i) {
    step();
  }
  if (broken_promise_.empty()) expect_recovery();
  return broken_promise_;
}

void Simulation::step() {
  clock_.now += one_in(40) ? static_cast<int>(below(200)) + 1 : 1;
  std::erase_if(visitors_, [](const auto& visitor) { return visitor->is_done; });
  if (one_in(3)) move_a_page();
  if (folder_ && one_in(8)) save_state();
  judge_completeness();
  const std::size_t roll = below(100);
  if (roll < 25) return visit(links_[below(links_.size())]);
  if (roll < 63) return move_an_exchange();
  if (roll < 70) return write(links_[below(links_.size())]);
  if (roll < 78) return send_poll();
  if (roll < 88) return deliver_a_poll();
  if (roll < 92) return processes_[below(2)]->lookups.resume();
  upset();
}

void Simulation::restart_edge() {
  visitors_.clear();
  exchanges_.clear();
  polls_.clear();
  pages_.clear();
  processes_.clear();
  polls_since_lost_news_ = 0;
  const std::int64_t proven = zone_ && zone_->log().is_ready() ? zone_->saved_seq() : 0;
  proven_timeline_ = zone_ ? zone_->log().lineage.timeline() : 0;
  writer_.reset();
  zone_.emplace(memory_.format({.admission = one_in(2),
                                .max_entries = one_in(2) ? 3U : 0U,
                                .journal = folder_.has_value(),
                                .preload = one_in(2)},
                               random_(), clock_, one_in(4) ? 0 : 4096));
  if (folder_) start_from_state(proven);
  for (int index = 0; index < 2; ++index) {
    processes_.push_back(std::make_unique<Process>(*this, index));
  }
}

void Simulation::visit(const ModelLink& link) {
  Lookups& lookups = processes_[below(2)]->lookups;
  visitors_.push_back(std::make_unique<Visitor>(*this, lookups, link));
  visitors_.back()->arrive();
}

void Simulation::write(const ModelLink& link) {
  const ModelDatabase::Change* latest = database_.latest(link, database_.history.size());
  ChangeKind kind = one_in(3) ? ChangeKind::kImport : ChangeKind::kCreate;
  if (one_in(6)) kind = ChangeKind::kUnlistedImport;
  if (latest != nullptr && latest->kind == ChangeKind::kDisable) {
    if (!is_calm_ && !one_in(3)) return;
    kind = ChangeKind::kRestore;
  } else if (latest != nullptr) {
    kind = one_in(2) ? ChangeKind::kDisable : ChangeKind::kEdit;
  }
  targets_.push_back(
      kind == ChangeKind::kDisable ? "" : target_prefix(link) + std::to_string(targets_.size()));
  database_.append(kind, link, targets_.back(), database_clock_us());
  if (!one_in(3)) {
    redis_[&link] = database_.read(link, database_.history.size(), Tier::kRedis).record;
  }
}

// A backend reads at one moment, and its answer arrives at another, or is lost.
void Simulation::move_an_exchange() {
  if (exchanges_.empty()) return;
  const auto exchange = exchanges_.begin() + static_cast<int>(below(exchanges_.size()));
  const ModelLink& link = *exchange->link;
  if (!exchange->answer) {
    exchange->losses_before = losses_;
    if (exchange->tier == Tier::kRedis) {
      exchange->answer = redis_.contains(&link)
                             ? Answer{Answer::Kind::kRecord, Tier::kRedis, redis_[&link]}
                             : Answer{Answer::Kind::kAbsent};
    } else if (exchange->tier == Tier::kPrimary && !one_in(20)) {
      exchange->answer = database_.read(link, database_.history.size(), Tier::kPrimary);
    } else {  // or a primary that has just been demoted
      exchange->answer = database_.read(link, database_.replica_length, Tier::kReplica);
    }
    return;
  }
  Question* question = exchange->question;
  Answer answer = one_in(10) ? Answer{Answer::Kind::kFailed, exchange->tier} : *exchange->answer;
  if (exchange->losses_before < losses_) note_lost_news();
  exchanges_.erase(exchange);
  if (answer.kind == Answer::Kind::kAbsent && answer.tier == Tier::kPrimary) {
    primary_denied_at_ms_[&link] = clock_.now;
  }
  if (without_ == Without::kReadSeq && answer.kind == Answer::Kind::kRecord) {
    answer.record.read_seq = database_.head(database_.history.size());
  }
  question->answer(answer);
}

// Any worker may poll at any time, as one does that stalled while it held the lease.
void Simulation::send_poll() {
  const bool from_primary = is_up_[index_of(Tier::kPrimary)];
  if (!from_primary && !is_up_[index_of(Tier::kReplica)]) return;
  Process* process = processes_[below(2)].get();
  const PollRequest request = process->follower.next_request(1 + below(8));
  const std::size_t length = from_primary ? database_.history.size() : database_.replica_length;
  PollReply reply = database_.poll(request, length, from_primary);
  polls_.push_back({process, request, reply, losses_, lost_news_, polls_since_lost_news_});
}

void Simulation::deliver_a_poll() {
  if (polls_.empty()) return;
  const auto chosen = polls_.begin() + static_cast<int>(below(polls_.size()));
  const Poll poll = std::move(*chosen);
  polls_.erase(chosen);
  if (one_in(10)) return;
  const LogPosition& log = zone_->log();
  const PollRequest before = poll.process->follower.next_request(1);
  const bool was_ready = log.is_ready();
  poll.process->follower.apply(poll.request, poll.reply);
  if (log.epoch != before.epoch) proven_before_restart_ = 0;
  if (was_ready && !log.is_ready()) ++tally_["zone reset"];
  if (poll.losses_before < losses_) {
    note_lost_news();
  } else if (poll.reply.from_primary && poll.news_before == lost_news_ &&
             poll.request.epoch == before.epoch && poll.request.after_seq == before.after_seq &&
             poll.request.revocations_only == before.revocations_only) {
    polls_since_lost_news_ = std::max(polls_since_lost_news_, poll.polls_before + 1);
  }
}

void Simulation::upset() {
  const std::size_t roll = below(46);
  if (roll < 12) {
    is_up_[below(3)] = !one_in(3);
  } else if (roll < 18) {
    database_.replica_length += below(database_.history.size() - database_.replica_length + 1);
  } else if (roll < 22) {
    redis_snapshot_ = redis_;
  } else if (roll < 27) {
    redis_ = redis_snapshot_;
  } else if (roll < 33 && !visitors_.empty()) {
    // Its deadline passes, or its client leaves.
    const auto visitor = visitors_.begin() + static_cast<int>(below(visitors_.size()));
    if (one_in(2)) (*visitor)->finish({});
    visitors_.erase(visitor);
  } else if (roll < 36) {
    database_.pruned_through = database_.head(database_.replica_length);
  } else if (roll < 38) {
    go_back_to(database_.replica_length);
  } else if (roll < 39) {
    go_back_to(below(database_.history.size() + 1));
  } else if (roll < 40) {
    go_back_to(database_.history.size());
  } else if (roll < 42) {
    step_clock();
  } else if (roll < 44) {
    let_a_copy_write();
  } else {
    restart_edge();
  }
}

std::int64_t Simulation::next_timeline() {
  return without_ == Without::kTimelines ? database_.timeline : ++last_timeline_;
}

// The worst that a copy of the database could do on the same Redis: it starts from a backup, and
// its record is newer than any of ours.
void Simulation::let_a_copy_write() {
  ModelDatabase copy = database_;
  copy.go_back_to(below(copy.history.size() + 1), next_timeline());
  const ModelLink& link = links_[below(links_.size())];
  targets_.push_back(target_prefix(link) + "of-a-copy");
  copy.append(ChangeKind::kEdit, link, targets_.back(), database_clock_us());
  redis_[&link] = copy.read(link, copy.history.size(), Tier::kRedis).record;
}

// A month ahead, and later back again, once in a run.
void Simulation::step_clock() {
  clock_step_ms_ =
      std::exchange(has_clock_stepped_, true) ? 0 : std::int64_t{30} * 24 * 3600 * 1000;
}

void Simulation::go_back_to(std::size_t length) {
  if (length < database_.history.size()) {
    ++losses_;
    note_lost_news();
  }
  database_.go_back_to(length, next_timeline());
  note_missing_links();
}

void Simulation::note_lost_news() {
  ++lost_news_;
  polls_since_lost_news_ = 0;
}

// Once all is well again, a change must reach the edge, and through Redis. A position that was left
// in the future by the clock would prevent one or the other.
void Simulation::expect_recovery() {
  is_calm_ = true;
  is_up_.fill(true);
  clock_step_ms_ = 0;
  visitors_.clear();
  const auto settle = [this] {
    while (!exchanges_.empty() || !polls_.empty()) {
      move_an_exchange();
      deliver_a_poll();
    }
  };
  const auto catch_up = [&] {
    for (std::size_t poll = 0; poll < database_.history.size() + 4; ++poll) {
      send_poll();
      settle();
    }
  };
  for (const auto& process : processes_) {
    process->lookups.resume();
  }
  settle();
  catch_up();
  ++clock_.now;
  const ModelLink& link = links_[below(links_.size())];
  write(link);
  catch_up();
  clock_.now += kSimulatedPolicy.link_ttl_ms;
  visit(link);
  settle();
  if (last_source_ != Source::kRedis || last_target_ != targets_.back()) {
    broken_promise_ = "the edge did not recover";
  }
}

void Simulation::judge(const Visitor& visitor, const Outcome& outcome) {
  last_source_ = outcome.source;
  last_target_ = outcome.link.target;
  std::string verdict = "gone";
  if (outcome.kind == Outcome::Kind::kUnavailable) {
    verdict = "unavailable";
  } else if (outcome.kind == Outcome::Kind::kNotFound) {
    verdict = "not found";
    judge_not_found(visitor);
  } else if (outcome.link.is_live(clock_.now)) {
    verdict = "redirect";
    judge_redirect(visitor.link, outcome);
  }
  ++tally_[verdict.append(" from ").append(kSourceNames[index_of(outcome.source)])];
}

void Simulation::judge_redirect(const ModelLink& link, const Outcome& outcome) {
  if (!outcome.link.target.starts_with(target_prefix(link))) broken_promise_ = "the wrong place";
  if (link.expires_at_ms && clock_.now >= *link.expires_at_ms) broken_promise_ = "served expired";
  const LogPosition& log = zone_->log();
  if (!log.is_ready()) return;

  const std::vector<ModelDatabase::Change>& history = database_.history;
  const auto served =
      std::ranges::find(history, outcome.link.target, &ModelDatabase::Change::target);
  if (served == history.end()) {
    if (outcome.link.target.ends_with("of-a-copy")) broken_promise_ = "a copy's link was served";
    if (!may_hold_lost_changes()) broken_promise_ = "a lost link was served";
    return;
  }
  if (losses_ > 0 && !may_hold_lost_changes()) ++tally_["redirect checked after a loss"];
  if (!database_.includes(log.lineage.timeline(), log.cursor)) return;
  const bool is_proof_ours = database_.includes(proven_timeline_, proven_before_restart_);
  const std::int64_t applied =
      std::max(log.cursor.load(), is_proof_ours ? proven_before_restart_ : 0);
  for (auto later = served + 1; later != history.end() && later->seq <= applied; ++later) {
    if (later->link != &link) continue;
    broken_promise_ =
        later->kind == ChangeKind::kEdit ? "an edit went back" : "a disabled link came back";
    return;
  }
}

void Simulation::judge_not_found(const Visitor& visitor) {
  if (last_source_ == Source::kFilter) {
    return judge_filtered(visitor.link, visitor.existed_on_arrival, visitor.losses_on_arrival);
  }
  if (clock_.now - primary_denied_at_ms_[&visitor.link] > kSimulatedPolicy.not_found_ttl_ms) {
    broken_promise_ = "a 404 that the primary did not give";
  }
  if (!database_.includes(visitor.timeline_on_arrival, visitor.cursor_on_arrival)) return;
  for (const ModelDatabase::Change& change : database_.history) {
    if (change.link == &visitor.link && change.seq <= visitor.cursor_on_arrival) {
      broken_promise_ = "a 404 after the zone had applied the create";
    }
  }
}

}  // namespace edgelink::test
