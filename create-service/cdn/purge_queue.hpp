#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "create-service/cdn/cdns.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// The longest that a CDN, or a link that it refuses, waits after a failure, unless it asks for
// more.
inline constexpr Duration kLongestPurgeBackoff{15'000};

struct QueuedPurge {
  std::string domain;
  std::string code;
  std::int64_t seq = 0;
  int step = 1;      // which of the two purges is next
  int priority = 1;  // 0 for the operator's takedowns, 2 for new aliases, and 1 for the rest
  std::string lane;
  std::string changes;  // a JSON array
};

// One CDN's rows in PostgreSQL: its place in the log, and the links that it has yet to purge.
class PurgeQueue {
 public:
  PurgeQueue(Database& database, const Cdn& cdn, Duration delay, Duration repeat_delay);

  // Names its rows and its lease.
  const std::string& consumer() const { return consumer_; }

  // Records the CDN's settings, and cuts short any wait that is longer than they allow. A new CDN
  // is given every revocation in the log.
  void register_cdn() const;

  struct State {
    bool log_has_news = false;
    bool log_has_gap = false;  // it was pruned past the cursor
    bool is_due = false;       // something is, and no back-off is running
    double seconds_until_full = 0;
    int failures = 0;
  };

  // Empty if register_cdn() has work to do, as after the clock was set back.
  std::optional<State> state() const;

  // The seqs above `after`, up to and with `through`.
  struct Seqs {
    std::int64_t after = 0;
    std::int64_t through = 0;
  };
  struct Pulled {
    bool has_more = false;
    std::optional<Seqs> revocations;  // up to the last disable, restore or edit, if there was one
  };

  // Moves changes from the log to the queue, with the cursor.
  Pulled pull() const;
  // Makes the first purges of these changes due now.
  void end_delay(Seqs seqs) const;
  // Queues what the pruned part of the log held, from the links' history. Returns how many.
  std::int64_t bridge_gap() const;

  // By priority, and then one from each lane in turn, starting with the lane after `last_lane`.
  std::vector<QueuedPurge> due_purges(std::size_t limit, const std::string& last_lane) const;
  std::optional<std::string> due_receipt() const;

  // These two leave alone a link that has changed again meanwhile.
  void note_accepted(std::span<const QueuedPurge> purges, const std::string& receipt) const;
  void note_failed(std::span<const QueuedPurge> purges, const PurgeFailure& failure,
                   Duration pause_links) const;

  // What a CDN said of an earlier receipt. Unless it is complete, the next try is after `pause`.
  void note_progress(const std::string& receipt, PurgeProgress progress, Duration pause) const;

 private:
  Result read(const std::string& sql, Params params) const;
  void write(const std::string& changes, Params params) const;
  void write_about(std::span<const QueuedPurge> purges, const std::string& changes,
                   Params params) const;

  Database& database_;
  const Cdn& cdn_;
  std::string consumer_;
  Duration delay_;
  Duration repeat_delay_;
  Duration longest_wait_;
};

}  // namespace edgelink
