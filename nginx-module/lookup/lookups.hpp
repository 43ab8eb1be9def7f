#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "nginx-module/lookup/zone.hpp"

namespace edgelink {

struct LookupPolicy {
  std::int64_t link_ttl_ms = 0;
  std::int64_t not_found_ttl_ms = 0;
  std::int64_t stale_ms = 0;      // how long after lapsing a link is still served in an outage
  std::int64_t poll_wait_ms = 0;  // how long an unknown code waits for a poll, at most
};

// A node of a circular list, which leaves the list when it is destroyed.
class WaiterNode {
 public:
  WaiterNode() = default;
  WaiterNode(const WaiterNode&) = delete;
  WaiterNode& operator=(const WaiterNode&) = delete;
  ~WaiterNode() { leave(); }

  void leave() noexcept {
    previous_->next_ = next_;
    next_->previous_ = previous_;
    previous_ = next_ = this;
  }

 private:
  friend class Lookups;

  WaiterNode* previous_ = this;
  WaiterNode* next_ = this;
};

// A request that waits for a lookup. It may leave at any time, and keeps its own deadline.
class Waiter : public WaiterNode {
 public:
  virtual void finish(const Outcome& outcome) noexcept = 0;

 protected:
  ~Waiter() = default;

 private:
  friend class Lookups;

  // When it arrived, by two measures. Both only rise along a list.
  std::int64_t log_cursor_ = 0;
  std::int64_t poll_ticket_ = 0;  // see KnownCodes
};

// Finds a key in the zone, or else in each tier in turn. Requests for one key share one lookup.
// A key that the known codes lack waits for a poll instead, which answers any number of guesses.
class Lookups {
 public:
  static constexpr std::size_t kMaxInFlight = 16384;
  // Beyond this many, a guess is refused, so that there is room for links.
  static constexpr std::size_t kMaxInFlightForGuesses = kMaxInFlight / 2;

  Lookups(Zone& zone, WorkerCounters& counters, const Clock& clock, Transport& transport,
          std::uint32_t seed);
  Lookups(const Lookups&) = delete;
  Lookups& operator=(const Lookups&) = delete;
  ~Lookups();

  // The zone's answer, if it needs no lookup. A link that is about to lapse is refreshed behind it.
  std::optional<Outcome> cached(const HashedKey& key, const LookupPolicy& policy,
                                CachedLink& buffer) noexcept;

  // False if no backend can be asked. Otherwise the waiter is finished later, unless it leaves.
  bool start(const HashedKey& key, const LookupPolicy& policy, Waiter& waiter) noexcept;

  // For when a lookup has failed: the lapsed link if there is one, else kUnavailable.
  Outcome fallback(const HashedKey& key, const LookupPolicy& policy, CachedLink& buffer) noexcept;

  // Goes on with the lookups that were paused.
  void resume() noexcept;

 private:
  class Flight;
  struct ByHash {
    std::size_t operator()(const HashedKey& key) const noexcept { return key.hash; }
    bool operator()(const HashedKey& a, const HashedKey& b) const noexcept {
      return a.key == b.key;
    }
  };

  Source source_of(const CachedLink& link, const LookupPolicy& policy,
                   std::int64_t now_ms) const noexcept;
  Flight* launch(const HashedKey& key, const LookupPolicy& policy, bool awaits_poll) noexcept;

  Zone& zone_;
  WorkerCounters& counters_;
  const Clock& clock_;
  Transport& transport_;
  Jitter jitter_;
  // With preload or a state, a link is as old as the zone's last reading of the log, however long
  // ago it was stored. Its own lifetime only says when a visit refreshes it.
  const bool goes_by_log_;
  // A key points into its flight.
  std::unordered_map<HashedKey, std::unique_ptr<Flight>, ByHash, ByHash> flights_;
  std::vector<Flight*> paused_;
};

}  // namespace edgelink
