#include "nginx-module/lookup/lookups.hpp"

#include <array>
#include <new>
#include <span>
#include <string>
#include <utility>

#include "nginx-module/lookup/answer_check.hpp"

namespace edgelink {
namespace {

// A hit in the last fifth of a link's lifetime refreshes it.
constexpr std::int64_t kRefreshShare = 5;
constexpr std::int64_t kStartingPauseMs = 2;
// Another worker may be the one that polls, and it has no way to wake this one.
constexpr std::int64_t kPollCheckMs = 2;
constexpr std::int64_t kRetryPauseMs = 20;

constexpr std::array kNearestFirst{Tier::kRedis, Tier::kReplica, Tier::kPrimary};
// A zone that has not loaded the revocations cannot tell whether a copy is outdated.
constexpr std::array kPrimaryFirst{Tier::kPrimary, Tier::kReplica, Tier::kRedis};

}  // namespace

// The lookup of one key. It always has a question out, or is paused.
class Lookups::Flight final : public Question {
 public:
  Flight(Lookups& owner, const HashedKey& key, const LookupPolicy& policy, bool awaits_poll)
      : owner_(owner),
        zone_(owner.zone_),
        name_(joined(key.key)),
        key_{split_key(name_), key.hash},
        policy_(policy),
        state_(awaits_poll ? State::kAwaitingPoll : State::kStarting),
        await_poll_until_ms_(owner.clock_.steady_ms() + policy.poll_wait_ms) {}
  virtual ~Flight() = default;

  LinkKey key() const noexcept override { return key_.key; }
  const HashedKey& hashed_key() const noexcept { return key_; }

  void add(Waiter& waiter) noexcept {
    waiter.log_cursor_ = zone_.log().is_ready() ? zone_.log().cursor.load() : 0;
    waiter.poll_ticket_ = state_ == State::kAwaitingPoll ? zone_.known_codes().take_ticket() : 0;
    waiter.previous_ = waiters_.previous_;
    waiter.next_ = &waiters_;
    waiters_.previous_->next_ = &waiter;
    waiters_.previous_ = &waiter;
  }

  // Takes the first step. False if there is none.
  bool begin() noexcept { return state_ == State::kAwaitingPoll ? pause(kPollCheckMs) : advance(); }

  // Takes the next step. False if there is none left.
  bool advance() noexcept {
    using enum State;
    switch (state_) {
      case kAwaitingPoll:
        deny_answered_waiters();
        if (!has_waiters()) return false;
        if (zone_.known_codes().lacks(key_.hash) &&
            owner_.clock_.steady_ms() < await_poll_until_ms_) {
          return pause(kPollCheckMs);
        }
        state_ = kStarting;
        [[fallthrough]];
      case kStarting:
        if (owner_.transport_.is_starting()) return pause(kStartingPauseMs);
        state_ = kAskingTiers;
        untried_ = zone_.log().is_ready() ? kNearestFirst : kPrimaryFirst;
        owner_.counters_.lookups.add();
        [[fallthrough]];
      case kAskingTiers:
        while (!untried_.empty()) {
          if (ask(std::exchange(untried_, untried_.subspan(1))[0])) return true;
        }
        // If the answer only raced a disable, the next is right. So the first retry has no pause.
        [[fallthrough]];
      case kBackingOff:
        state_ = kRetryingPrimary;
        return is_worth_retrying() && ask(Tier::kPrimary);
      case kRetryingPrimary:
        state_ = kBackingOff;
        return is_worth_retrying() && pause(kRetryPauseMs);
    }
    return false;
  }

  void answer(const Answer& answer) noexcept override {
    if (const std::optional<Outcome> outcome = accept(answer)) {
      if (outcome->kind == Outcome::Kind::kLink) return finish(*outcome);
      // A request that arrived after the zone had applied a later change may be for a link that
      // this change made. It goes on waiting, for a newer answer.
      finish_waiters(*outcome, &Waiter::log_cursor_, answer.record.read_seq);
      if (!has_waiters()) return finish(*outcome);
    } else if (answer.kind == Answer::Kind::kRecord || answer.kind == Answer::Kind::kCorrupt) {
      owner_.counters_.backends[index_of(answer.tier)].refused_answers.add();
      redis_is_wrong_ |= answer.tier == Tier::kRedis;
    }
    if (asked_ == Tier::kPrimary) primary_said_ = answer.kind;
    if (!advance()) finish({});
  }

  // Destroys the flight. Finishing a request can start another lookup of the same key, so this one
  // leaves the table first.
  void finish(const Outcome& outcome) noexcept {
    const auto self = owner_.flights_.extract(key_);
    finish_waiters(outcome, &Waiter::log_cursor_, INT64_MAX);
  }

 private:
  enum class State {
    kAwaitingPoll,     // paused, as the known codes lack the key
    kStarting,         // paused until a new worker has its connections
    kAskingTiers,      // each in turn
    kRetryingPrimary,  // no tier had a usable answer, and the primary has been asked again
    kBackingOff,       // paused between two such retries
  };

  bool has_waiters() const noexcept { return waiters_.next_ != &waiters_; }

  // Finishes those whose `arrival` is at most `latest`. Finishing one may destroy others, so the
  // list is read afresh each time.
  void finish_waiters(const Outcome& outcome, std::int64_t Waiter::* arrival,
                      std::int64_t latest) noexcept {
    while (has_waiters()) {
      auto* waiter = static_cast<Waiter*>(waiters_.next_);
      if (waiter->*arrival > latest) return;
      waiter->leave();
      waiter->finish(outcome);
    }
  }

  // A poll that was sent after a waiter came has brought every link that the waiter can know of. It
  // adds their keys before it answers the ticket, so the ticket is read first.
  void deny_answered_waiters() noexcept {
    const std::int64_t answered = zone_.known_codes().last_answered_ticket();
    if (!zone_.known_codes().lacks(key_.hash)) return;
    finish_waiters({Outcome::Kind::kNotFound, Source::kFilter}, &Waiter::poll_ticket_, answered);
  }

  bool ask(Tier tier) noexcept {
    asked_ = tier;
    epoch_when_asked_ = zone_.log().epoch;
    const Transport::Asked asked = owner_.transport_.ask(tier, *this);
    WorkerCounters::Backend& counts = owner_.counters_.backends[index_of(tier)];
    if (asked == Transport::Asked::kYes) counts.questions.add();
    if (asked == Transport::Asked::kUnavailable) counts.skipped.add();
    return asked == Transport::Asked::kYes;
  }

  bool pause(std::int64_t delay_ms) noexcept try {
    owner_.paused_.push_back(this);
    owner_.transport_.resume_after(delay_ms);
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }

  // Each waiter leaves at its deadline, so the retries need no limit of their own.
  bool is_worth_retrying() const noexcept {
    if (!has_waiters() || !primary_said_ || primary_said_ == Answer::Kind::kCorrupt) return false;
    return primary_said_ != Answer::Kind::kFailed || !has_fallback();
  }

  bool has_fallback() const noexcept {
    CachedLink buffer;
    return owner_.fallback(key_, policy_, buffer).kind == Outcome::Kind::kLink;
  }

  // Stores the answer in the zone. Empty if it settles nothing, or fails the read_seq rule.
  std::optional<Outcome> accept(const Answer& answer) noexcept {
    const bool from_primary = answer.tier == Tier::kPrimary;
    const bool found = answer.kind == Answer::Kind::kRecord;
    if (!found && !(from_primary && answer.kind == Answer::Kind::kAbsent)) return std::nullopt;

    const Outcome outcome{found ? Outcome::Kind::kLink : Outcome::Kind::kNotFound,
                          static_cast<Source>(answer.tier), answer.record.link};
    const AnswerCheck check(zone_, key_.hash, answer, epoch_when_asked_);
    if (!zone_.log().is_ready()) {
      if (zone_.log().lineage.database_id() != 0 && !check.may_use()) return std::nullopt;
      return from_primary ? outcome : Outcome{outcome.kind, Source::kStale, outcome.link, true};
    }

    if (!check.may_use()) return std::nullopt;
    check.note_use();
    const std::int64_t ttl_ms = found ? policy_.link_ttl_ms : policy_.not_found_ttl_ms;
    const std::int64_t fresh_until = owner_.clock_.unix_ms() + owner_.jitter_.lifetime(ttl_ms);
    if (!found) {
      if (ttl_ms > 0) zone_.cache().store_missing(key_, fresh_until, check);
      return outcome;
    }
    const LinkCache::Stored stored = zone_.cache().store(key_, outcome.link, fresh_until, check);
    if (stored == LinkCache::Stored::kRefusedByGuard) return std::nullopt;
    if (answer.tier != Tier::kRedis)
      owner_.transport_.refill(key(), answer.record, redis_is_wrong_);
    return outcome;
  }

  Lookups& owner_;
  Zone& zone_;
  const std::string name_;
  const HashedKey key_;
  const LookupPolicy policy_;
  WaiterNode waiters_;  // both ends of their list
  State state_;
  const std::int64_t await_poll_until_ms_;
  std::span<const Tier> untried_;
  Tier asked_ = Tier::kRedis;
  std::int64_t epoch_when_asked_ = 0;
  std::optional<Answer::Kind> primary_said_;
  bool redis_is_wrong_ = false;
};

Lookups::Lookups(Zone& zone, WorkerCounters& counters, const Clock& clock, Transport& transport,
                 std::uint32_t seed)
    : zone_(zone),
      counters_(counters),
      clock_(clock),
      transport_(transport),
      jitter_(seed),
      goes_by_log_(zone.options().preload || zone.options().journal) {}

Lookups::~Lookups() = default;

std::optional<Outcome> Lookups::cached(const HashedKey& key, const LookupPolicy& policy,
                                       CachedLink& buffer) noexcept {
  const std::int64_t now = clock_.unix_ms();
  const LinkCache::Found found = zone_.cache().find(key, now, buffer);
  if (found == LinkCache::Found::kMissing) return Outcome{Outcome::Kind::kNotFound, Source::kShm};
  if (found == LinkCache::Found::kNothing) return std::nullopt;
  const Source source = source_of(buffer, policy, now);
  if (source == Source::kNone || (source == Source::kStale && !goes_by_log_)) return std::nullopt;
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
  const std::int64_t steady_ms = clock_.steady_ms();
  if (zone_.log().is_polling(steady_ms)) return Source::kShm;
  if (zone_.log().lag_ms(steady_ms) >= policy.stale_ms) return Source::kNone;
  return is_fresh ? Source::kShm : Source::kStale;
}

bool Lookups::start(const HashedKey& key, const LookupPolicy& policy, Waiter& waiter) noexcept {
  if (const auto running = flights_.find(key); running != flights_.end()) {
    counters_.coalesced.add();
    running->second->add(waiter);
    return true;
  }
  const KnownCodes& known = zone_.known_codes();
  const bool awaits_poll = known.lacks(key.hash) && zone_.log().is_polling(clock_.steady_ms()) &&
                           !known.take_allowance(clock_.steady_ms());
  Flight* flight = launch(key, policy, awaits_poll);
  if (flight != nullptr) flight->add(waiter);
  return flight != nullptr;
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
    if (!flight->advance()) flight->finish({});
  }
}

Lookups::Flight* Lookups::launch(const HashedKey& key, const LookupPolicy& policy,
                                 bool awaits_poll) noexcept try {
  if (flights_.size() >= (awaits_poll ? kMaxInFlightForGuesses : kMaxInFlight)) return nullptr;
  auto owned = std::make_unique<Flight>(*this, key, policy, awaits_poll);
  Flight* flight = owned.get();
  flights_.emplace(flight->hashed_key(), std::move(owned));
  if (flight->begin()) return flight;
  flight->finish({});
  return nullptr;
} catch (const std::bad_alloc&) {
  return nullptr;
}

}  // namespace edgelink
