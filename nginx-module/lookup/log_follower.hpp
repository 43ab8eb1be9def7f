#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "nginx-module/lookup/zone.hpp"

namespace edgelink {

struct PollRequest {
  std::int64_t after_seq = 0;
  bool revocations_only = false;
  std::int64_t epoch = 0;
  std::int64_t sent_at_ms = 0;
  std::size_t max_changes = 0;
  std::int64_t newest_read_seq = 0;
  std::int64_t last_ticket = 0;  // of the requests that wait for a poll; see KnownCodes
};

struct LoggedChange {
  enum class Effect { kNone, kCreated, kRevoked, kImported, kDomainsChanged };

  std::int64_t seq = 0;
  Effect effect = Effect::kNone;
  LinkKey key;
};

// One statement's view of the head and of the changes after the request's seq, oldest first.
struct PollReply {
  Lineage lineage;
  std::int64_t head_seq = 0;
  bool from_primary = false;
  std::int64_t pruned_through = 0;
  bool has_cursor_row = false;
  std::vector<LoggedChange> changes;
};

// Applies the change log to the zone. Every step can be repeated, so a worker may die or stall
// anywhere in it and another take over.
class LogFollower {
 public:
  struct Applied {
    bool poll_again = false;
    bool revoked = false;
    const char* warning = nullptr;
  };

  LogFollower(Zone& zone, WorkerCounters& counters, const Clock& clock, int process_id) noexcept
      : zone_(zone), counters_(counters), clock_(clock), process_id_(process_id) {}

  // Takes or renews the lease, unless another's holds or lapsed less than `grace_ms` ago.
  bool hold_lease(std::int64_t length_ms, std::int64_t grace_ms = 0) noexcept;

  PollRequest next_request(std::size_t max_changes) const noexcept;
  Applied apply(const PollRequest& request, const PollReply& reply) noexcept;

 private:
  const char* find_broken_history(const PollRequest& request, const PollReply& reply) noexcept;
  bool start_over(const PollRequest& request, const PollReply& reply) noexcept;
  bool apply_changes(const std::vector<LoggedChange>& changes) noexcept;

  Zone& zone_;
  WorkerCounters& counters_;
  const Clock& clock_;
  int process_id_;
};

}  // namespace edgelink
