#include "nginx-module/lookup/lookups.hpp"

#include <array>
#include <new>
#include <span>
#include <utility>

#include "nginx-module/lookup/answer_check.hpp"

namespace edgelink {
namespace {

constexpr int kLifetimeJitterPercent = 10;
// A hit in the last fifth of a link's lifetime refreshes it.
constexpr std::int64_t kRefreshShare = 5;
constexpr std::int64_t kStartingPauseMs = 2;
// Another worker may be the one that polls, and it has no way to wake this one.
constexpr std::int64_t kPollCheckMs = 2;
constexpr std::int64_t kRetryPauseMs = 20;
// More than the longest edgelink_poll_interval.
constexpr std::int64_t kFollowingLogMs = 3000;
constexpr std::size_t kSpareFlights = 512;

constexpr std::array kNearestFirst{Tier::kRedis, Tier::kReplica, Tier::kPrimary};
// A zone that has not loaded the revocations cannot tell whether a copy is outdated.
constexpr std::array kPrimaryFirst{Tier::kPrimary, Tier::kReplica, Tier::kRedis};

}  // namespace

// The lookup of one key. It always has a question out, or is paused.
struct Lookups::Flight final : Question {
  enum class State {
    kAwaitingPoll,     // paused, as the known codes lack the key
    kStarting,         // paused until a new worker has its connections
    kAskingTiers,      // each in turn
    kRetryingPrimary,  // no tier had a usable answer, and the primary has been asked again
    kBackingOff,       // paused between two such retries
  };
  struct Progress {
    State state = State::kStarting;
    std::span<const Tier> untried;
    Tier asked = Tier::kRedis;
    std::int64_t epoch_when_asked = 0;
    std::optional<Answer::Kind> primary_said;
    bool redis_is_wrong = false;
    bool has_waited = false;
    std::int64_t await_poll_until_ms = 0;
  };

  explicit Flight(Lookups& lookups) : owner(lookups) {}
  virtual ~Flight() = default;

  void begin(const HashedKey& asked, const LookupPolicy& asked_policy) {
    name.clear();
    append_joined(name, asked.key);
    hashed = {split_key(name), asked.hash};
    policy = asked_policy;
    progress = {};
  }

  LinkKey key() const noexcept override { return hashed.key; }
  void answer(const Answer& answer) noexcept override { owner.on_answer(*this, answer); }

  Lookups& owner;
  std::string name;
  HashedKey hashed;
  LookupPolicy policy;
  Progress progress;
  WaiterQueue waiters;
};

Lookups::Lookups(Zone& zone, WorkerCounters& counters, const Clock& clock, Transport& transport,
                 std::uint32_t seed)
    : zone_(zone),
      counters_(counters),
      clock_(clock),
      transport_(transport),
      jitter_(seed),
      goes_by_log_(zone.options().preload || zone.options().journal) {
  spare_.reserve(kSpareFlights);
}

Lookups::~Lookups() = default;

std::optional<Outcome> Lookups::cached(const HashedKey& key, const LookupPolicy& policy,
                                       CachedLink& buffer) noexcept {
  const std::int64_t now = clock_.unix_ms();
  const LinkCache::Found found = zone_.cache().find(key, now, buffer);
  if (found == LinkCache::Found::kMissing) return Outcome{Outcome::Kind::kNotFound, Source::kShm};
  if (found == LinkCache::Found::kNothing) return std::nullopt;
  const Source source = source_of(buffer, policy, now);
  if (source == Source::kNone || (source == Source::kStale && !goes_by_log_)) return std::nullopt;
  // A state on disk may be of any age, so it waits a moment for a primary that can be reached.
  if (goes_by_log_ && zone_.is_unchecked() && transport_.is_starting()) return std::nullopt;
  if (buffer.fresh_until_ms - now < policy.link_ttl_ms / kRefreshShare && !flights_.contains(key) &&
      launch(key, policy, false) != nullptr) {
    counters_.refreshes.add();
  }
  return Outcome{Outcome::Kind::kLink, source, buffer.link};
}

// kShm or kStale for a link in the zone, or kNone if it is too old to be served at all.
Source Lookups::source_of(const CachedLink& link, const LookupPolicy& policy,
                          std::int64_t now_ms) const noexcept {
  const bool is_fresh = now_ms < link.fresh_until_ms;
  if (!goes_by_log_) {
    if (is_fresh) return Source::kShm;
    return now_ms < link.fresh_until_ms + policy.stale_ms ? Source::kStale : Source::kNone;
  }
  const std::int64_t lag_ms = zone_.log().lag_ms(clock_.steady_ms());
  if (lag_ms < kFollowingLogMs) return Source::kShm;
  if (lag_ms >= policy.stale_ms) return Source::kNone;
  return is_fresh ? Source::kShm : Source::kStale;
}

bool Lookups::start(const HashedKey& key, const LookupPolicy& policy, Waiter& waiter) noexcept {
  const auto running = flights_.find(key);
  Flight* flight = running == flights_.end() ? launch(key, policy, should_await_poll(key))
                                             : running->second.get();
  if (flight == nullptr) return false;
  if (running != flights_.end()) counters_.coalesced.add();
  const bool awaits_poll = flight->progress.state == Flight::State::kAwaitingPoll;
  const LogPosition& log = zone_.log();
  flight->waiters.push(waiter,
                       {.log_cursor = log.is_ready() ? log.cursor.load() : 0,
                        .poll_ticket = awaits_poll ? zone_.known_codes().take_ticket() : 0});
  return true;
}

Outcome Lookups::fallback(const HashedKey& key, const LookupPolicy& policy,
                          CachedLink& buffer) noexcept {
  // The link may have been disabled while the lookup ran, so the zone is read again.
  const std::int64_t now = clock_.unix_ms();
  if (zone_.cache().find(key, now, buffer) != LinkCache::Found::kLink) return {};
  const Source source = source_of(buffer, policy, now);
  return source == Source::kNone ? Outcome{} : Outcome{Outcome::Kind::kLink, source, buffer.link};
}

void Lookups::resume() noexcept {
  for (Flight* flight : std::exchange(paused_, {})) {
    if (!advance(*flight)) finish(*flight, {});
  }
}

Lookups::Flight& Lookups::add_flight(const HashedKey& key, const LookupPolicy& policy) {
  if (spare_.empty()) {
    auto flight = std::make_unique<Flight>(*this);
    flight->begin(key, policy);
    return *flights_.emplace(flight->hashed, std::move(flight)).first->second;
  }
  Flights::node_type node = std::move(spare_.back());
  spare_.pop_back();
  node.mapped()->begin(key, policy);
  node.key() = node.mapped()->hashed;
  return *flights_.insert(std::move(node)).position->second;
}

bool Lookups::should_await_poll(const HashedKey& key) noexcept {
  const KnownCodes& known = zone_.known_codes();
  return known.lacks(key.hash) && known.expects_polls(clock_.steady_ms()) &&
         !known.take_allowance(clock_.steady_ms());
}

Lookups::Flight* Lookups::launch(const HashedKey& key, const LookupPolicy& policy,
                                 bool awaits_poll) noexcept {
  if (flights_.size() >= (awaits_poll ? kMaxInFlightForGuesses : kMaxInFlight)) return nullptr;
  try {
    Flight& flight = add_flight(key, policy);
    if (awaits_poll ? await_poll(flight) : advance(flight)) return &flight;
    finish(flight, {});
    return nullptr;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

bool Lookups::await_poll(Flight& flight) noexcept {
  flight.progress.state = Flight::State::kAwaitingPoll;
  flight.progress.await_poll_until_ms = clock_.steady_ms() + flight.policy.poll_wait_ms;
  return pause(flight, kPollCheckMs);
}

// A poll that was sent after a waiter came has brought every link that the waiter can know of. It
// adds their keys before it answers the ticket, so the ticket is read first.
void Lookups::deny_answered_waiters(Flight& flight) noexcept {
  const std::int64_t answered = zone_.known_codes().last_answered_ticket();
  if (!zone_.known_codes().lacks(flight.hashed.hash)) return;
  flight.waiters.finish({Outcome::Kind::kNotFound, Source::kFilter}, &Arrival::poll_ticket,
                        answered);
}

// Takes the flight's next step. False if it has none left.
bool Lookups::advance(Flight& flight) noexcept {
  using enum Flight::State;
  Flight::Progress& progress = flight.progress;
  switch (progress.state) {
    case kAwaitingPoll:
      deny_answered_waiters(flight);
      if (flight.waiters.empty()) return false;
      if (zone_.known_codes().lacks(flight.hashed.hash) &&
          clock_.steady_ms() < progress.await_poll_until_ms) {
        return pause(flight, kPollCheckMs);
      }
      progress.state = kStarting;
      [[fallthrough]];
    case kStarting:
      if (transport_.is_starting()) {
        progress.has_waited = true;
        return pause(flight, kStartingPauseMs);
      }
      // The waiters fall back on the zone's link.
      if (goes_by_log_ && progress.has_waited && has_fallback(flight)) return false;
      progress = {kAskingTiers, zone_.log().is_ready() ? kNearestFirst : kPrimaryFirst};
      counters_.lookups.add();
      [[fallthrough]];
    case kAskingTiers:
      while (!progress.untried.empty()) {
        if (ask(flight, std::exchange(progress.untried, progress.untried.subspan(1))[0]))
          return true;
      }
      // An answer that raced a disable is right at the next try, so the first retry does not wait.
      [[fallthrough]];
    case kBackingOff:
      progress.state = kRetryingPrimary;
      return is_worth_retrying(flight) && ask(flight, Tier::kPrimary);
    case kRetryingPrimary:
      progress.state = kBackingOff;
      return is_worth_retrying(flight) && pause(flight, kRetryPauseMs);
  }
  return false;
}

bool Lookups::ask(Flight& flight, Tier tier) noexcept {
  flight.progress.asked = tier;
  flight.progress.epoch_when_asked = zone_.log().epoch;
  const Transport::Asked asked = transport_.ask(tier, flight);
  WorkerCounters::Backend& counts = counters_.backends[index_of(tier)];
  if (asked == Transport::Asked::kYes) counts.questions.add();
  if (asked == Transport::Asked::kUnavailable) counts.skipped.add();
  return asked == Transport::Asked::kYes;
}

bool Lookups::pause(Flight& flight, std::int64_t delay_ms) noexcept {
  try {
    paused_.push_back(&flight);
  } catch (const std::bad_alloc&) {
    return false;
  }
  transport_.resume_after(delay_ms);
  return true;
}

// Each waiter leaves at its deadline, so the retries need no limit of their own.
bool Lookups::is_worth_retrying(const Flight& flight) noexcept {
  const std::optional<Answer::Kind> said = flight.progress.primary_said;
  if (flight.waiters.empty() || !said || said == Answer::Kind::kCorrupt) return false;
  return said != Answer::Kind::kFailed || !has_fallback(flight);
}

bool Lookups::has_fallback(const Flight& flight) noexcept {
  CachedLink buffer;
  return fallback(flight.hashed, flight.policy, buffer).kind == Outcome::Kind::kLink;
}

void Lookups::on_answer(Flight& flight, const Answer& answer) noexcept {
  if (const std::optional<Outcome> outcome = accept(flight, answer)) {
    if (outcome->kind == Outcome::Kind::kLink) return finish(flight, *outcome);
    // A request that arrived after the zone had applied a later change may be for a link that this
    // change made. It goes on waiting, for a newer answer.
    flight.waiters.finish(*outcome, &Arrival::log_cursor, answer.record.read_seq);
    if (flight.waiters.empty()) return finish(flight, *outcome);
  } else if (answer.kind == Answer::Kind::kRecord || answer.kind == Answer::Kind::kCorrupt) {
    counters_.backends[index_of(answer.tier)].refused_answers.add();
    flight.progress.redis_is_wrong |= answer.tier == Tier::kRedis;
  }
  if (flight.progress.asked == Tier::kPrimary) flight.progress.primary_said = answer.kind;
  if (!advance(flight)) finish(flight, {});
}

// Stores the answer in the zone. Empty if it settles nothing, or fails the read_seq rule.
std::optional<Outcome> Lookups::accept(Flight& flight, const Answer& answer) noexcept {
  const bool from_primary = answer.tier == Tier::kPrimary;
  const bool found = answer.kind == Answer::Kind::kRecord;
  if (!found && !(from_primary && answer.kind == Answer::Kind::kAbsent)) return std::nullopt;

  const Outcome outcome{found ? Outcome::Kind::kLink : Outcome::Kind::kNotFound,
                        static_cast<Source>(answer.tier), answer.record.link};
  const AnswerCheck check(zone_, flight.hashed.hash, answer, flight.progress.epoch_when_asked);
  if (!zone_.log().is_ready()) {
    if (zone_.log().lineage.database_id() != 0 && !check.may_use()) return std::nullopt;
    return from_primary ? outcome : Outcome{outcome.kind, Source::kStale, outcome.link, true};
  }

  if (!check.may_use()) return std::nullopt;
  check.note_use();
  const std::int64_t ttl_ms = found ? flight.policy.link_ttl_ms : flight.policy.not_found_ttl_ms;
  const std::int64_t fresh_until =
      clock_.unix_ms() + jitter_.shorten(ttl_ms, kLifetimeJitterPercent);
  if (!found) {
    if (ttl_ms > 0) zone_.cache().store_missing(flight.hashed, fresh_until, check);
    return outcome;
  }
  if (zone_.cache().store(flight.hashed, outcome.link, fresh_until, check) ==
      LinkCache::Stored::kRefusedByGuard) {
    return std::nullopt;
  }
  if (answer.tier != Tier::kRedis) {
    transport_.refill(flight.hashed.key, answer.record, flight.progress.redis_is_wrong);
  }
  return outcome;
}

void Lookups::finish(Flight& flight, const Outcome& outcome) noexcept {
  // Finishing a request can start another lookup of the same key, so this one leaves the table
  // first.
  Flights::node_type node = flights_.extract(flight.hashed);
  flight.waiters.finish(outcome);
  if (spare_.size() < spare_.capacity()) spare_.push_back(std::move(node));
}

}  // namespace edgelink
