#include "tests/unit/lookup/simulation.hpp"

#include <algorithm>
#include <limits>

namespace edgelink::test {
namespace {

using ChangeKind = ModelDatabase::Kind;

constexpr int kSimulatedLinks = 6;
constexpr LookupPolicy kSimulatedPolicy{
    .link_ttl_ms = 300, .not_found_ttl_ms = 200, .stale_ms = 2000};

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
    if (!lookups.start(key, kSimulatedPolicy, *this)) finish({});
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
  bool is_done = false;
};

Simulation::Simulation(std::uint32_t seed, bool with_read_seq_rule, Tally& tally)
    : random_(seed), with_rule_(with_read_seq_rule), tally_(tally), facts_(kSimulatedLinks) {
  for (int i = 0; i < kSimulatedLinks; ++i) {
    const std::string code(1, static_cast<char>('a' + i));
    links_.push_back({code, "https://example.com/" + code});
    if (one_in(3)) links_.back().expires_at_ms = clock_.now + static_cast<int>(below(2000));
  }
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
  return broken_promise_;
}

void Simulation::step() {
  clock_.now += one_in(40) ? static_cast<int>(below(200)) + 1 : 1;
  std::erase_if(visitors_, [](const auto& visitor) { return visitor->is_done; });
  const std::size_t roll = below(100);
  if (roll < 25) return visit();
  if (roll < 63) return move_an_exchange();
  if (roll < 70) return write();
  if (roll < 78) return send_poll();
  if (roll < 88) return deliver_a_poll();
  if (roll < 92) return processes_[below(2)]->lookups.resume();
  upset();
}

void Simulation::restart_edge() {
  visitors_.clear();
  exchanges_.clear();
  polls_.clear();
  processes_.clear();
  changes_polled_.clear();
  failovers_noticed_ = 0;
  zone_ = memory_.format({.admission = one_in(2), .max_entries = one_in(2) ? 3U : 0U}, random_(),
                         clock_);
  for (int index = 0; index < 2; ++index) {
    processes_.push_back(std::make_unique<Process>(*this, index));
  }
}

void Simulation::visit() {
  Lookups& lookups = processes_[below(2)]->lookups;
  visitors_.push_back(std::make_unique<Visitor>(*this, lookups, links_[below(links_.size())]));
  visitors_.back()->arrive();
}

void Simulation::write() {
  const ModelLink& link = links_[below(links_.size())];
  const ModelDatabase::Change* latest = database_.latest(link, database_.history.size());
  ChangeKind kind = one_in(3) ? ChangeKind::kImport : ChangeKind::kCreate;
  if (latest != nullptr) {
    if (latest->kind == ChangeKind::kDisable && !one_in(3)) return;
    kind = latest->kind == ChangeKind::kDisable ? ChangeKind::kRestore : ChangeKind::kDisable;
  } else if (std::exchange(facts(link).was_created, true)) {
    return;  // lost in a failover, and a code is never reused
  }
  database_.history.push_back({clock_.now * 1000, kind, &link});
  if (!one_in(3))
    redis_[&link] = database_.read(link, database_.history.size(), Tier::kRedis).record;
}

// A backend reads at one moment, and its answer arrives at another, or is lost.
void Simulation::move_an_exchange() {
  if (exchanges_.empty()) return;
  const auto exchange = exchanges_.begin() + static_cast<int>(below(exchanges_.size()));
  const ModelLink& link = *exchange->link;
  if (!exchange->answer) {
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
  exchanges_.erase(exchange);
  if (answer.kind == Answer::Kind::kAbsent && answer.tier == Tier::kPrimary) {
    facts(link).primary_denied_at_ms = clock_.now;
  }
  if (!with_rule_ && answer.kind == Answer::Kind::kRecord) {
    answer.record.read_seq = std::numeric_limits<std::int64_t>::max();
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
  polls_.push_back(
      {process, request, database_.poll(request, length, from_primary, clock_.now), failovers_});
}

void Simulation::deliver_a_poll() {
  if (polls_.empty()) return;
  const auto chosen = polls_.begin() + static_cast<int>(below(polls_.size()));
  const Poll poll = std::move(*chosen);
  polls_.erase(chosen);
  if (one_in(10)) return;
  const std::int64_t cursor_before = zone_->log().cursor;
  const bool was_ready = zone_->log().is_ready();
  poll.process->follower.apply(poll.request, poll.reply);
  if (was_ready && !zone_->log().is_ready()) {
    failovers_noticed_ = poll.failovers_before;
    changes_polled_.clear();
    ++tally_["zone reset"];
  } else if (zone_->log().cursor != cursor_before) {
    for (const LoggedChange& change : poll.reply.changes) {
      changes_polled_.insert(change.seq);
    }
  }
}

void Simulation::upset() {
  const std::size_t roll = below(40);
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
  } else if (roll < 39) {
    lose_commits();
  } else {
    restart_edge();
  }
}

void Simulation::lose_commits() {
  ++failovers_;
  while (database_.history.size() > database_.replica_length) {
    const ModelDatabase::Change lost = database_.history.back();
    database_.history.pop_back();
    if (lost.kind == ChangeKind::kRestore) facts(*lost.link).restore_lost_in_failover = failovers_;
  }
}

void Simulation::judge(const Visitor& visitor, const Outcome& outcome) {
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
  if (outcome.link.target != link.target) broken_promise_ = "the wrong place";
  if (link.expires_at_ms && clock_.now >= *link.expires_at_ms) broken_promise_ = "served expired";

  const LogPosition& log = zone_->log();
  const ModelDatabase::Change* latest = database_.latest(link, database_.history.size());
  if (latest == nullptr || latest->kind != ChangeKind::kDisable || !log.is_ready() ||
      log.cursor < latest->seq) {
    return;
  }
  // The two stated limits: a loss of commits that the zone cannot have noticed, and a stale answer
  // for a link whose disable was pruned before the zone could read it.
  if (facts(link).restore_lost_in_failover > failovers_noticed_) return;
  if (outcome.source == Source::kStale && !changes_polled_.contains(latest->seq)) return;
  broken_promise_ = "a disabled link came back";
}

void Simulation::judge_not_found(const Visitor& visitor) {
  if (clock_.now - facts(visitor.link).primary_denied_at_ms > kSimulatedPolicy.not_found_ttl_ms) {
    broken_promise_ = "a 404 that the primary did not give";
  }
  for (const ModelDatabase::Change& change : database_.history) {
    if (change.link == &visitor.link && change.seq <= visitor.cursor_on_arrival) {
      broken_promise_ = "a 404 after the zone had applied the create";
    }
  }
}

}  // namespace edgelink::test
