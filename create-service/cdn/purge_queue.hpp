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

// The longest wait after a failure, unless the CDN asks for a longer one.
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
  PurgeQueue(Database& database, const Cdn& cdn, const Settings& settings);

  // Names its rows and its lease.
  const std::string& consumer() const { return consumer_; }

  // Records the CDN's settings, and cuts short any wait that is longer than they allow. A new CDN
  // is given every revocation in the log.
  void register_cdn() const;

  struct State {
    bool log_has_news = false;
    bool log_has_gap = false;  // it was pruned past the cursor
    bool is_due = false;       // a purge is due, and no back-off is running
    double seconds_until_full = 0;
    int failures = 0;
  };

  // Empty if register_cdn() has work to do, as after the clock was set back.
  std::optional<State> state() const;

  struct Pulled {
    bool has_more = false;
    std::int64_t after = 0;            // where the cursor was
    std::int64_t last_revocation = 0;  // the seq of the last disable, restore or edit, or 0
  };

  // Moves changes from the log to the queue, with the cursor.
  Pulled pull() const;
  // Makes the first purges of the changes between these seqs due now.
  void end_delay(std::int64_t after, std::int64_t through) const;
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
