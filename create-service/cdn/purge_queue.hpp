#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/links/log/log_cursor.hpp"

namespace edgelink {

struct QueuedPurge {
  std::string domain;
  std::string code;
  std::int64_t seq = 0;
  int step = 1;  // which of the two purges is next
  bool urgent = false;
};

// What the database must know of a CDN's settings.
struct CdnRegistration {
  std::string name;
  std::string kind;
  std::vector<std::string> domains;  // keys; empty for all
  bool aliases = true;
  Duration rate_window{0};
};

// One CDN's rows in PostgreSQL: its cursor, the links that it has yet to purge, and its back-off.
class PurgeQueue {
 public:
  PurgeQueue(Database& database, CdnRegistration cdn, Duration delay, Duration repeat_delay);

  const LogCursor& cursor() const { return cursor_; }

  // Records the CDN's settings. A new one is given every disable, restore and purge in the log.
  void register_cdn() const;

  struct State {
    bool log_has_news = false;
    bool log_has_gap = false;  // it was pruned past the cursor
    bool is_due = false;       // something is, and no back-off is running
    double seconds_until_full = 0;
    int failures = 0;
    bool clock_went_back = false;
  };

  // Empty if the CDN is not registered.
  std::optional<State> state() const;

  // After the clock was set back, brings the times that lie in the future back as far.
  void rewind() const;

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
  // Makes the first purges of these changes due now, before their delay is over.
  void hasten(Seqs seqs) const;
  // Queues what the pruned part of the log held, from the links' history. Returns how many.
  std::int64_t bridge_gap() const;

  // The most urgent first.
  std::vector<QueuedPurge> due_purges(std::size_t limit) const;
  std::optional<std::string> due_receipt() const;

  // These two leave alone a link that has changed again meanwhile. `refill_seconds` is what the
  // call took from the rate limit.
  void note_accepted(std::span<const QueuedPurge> purges, const std::string& receipt,
                     double refill_seconds) const;

  struct FailedCall {
    std::string_view cause;
    std::string_view message;
    Duration pause_cdn{0};
    Duration pause_links{0};
    double refill_seconds = 0;
  };

  void note_failed(std::span<const QueuedPurge> purges, const FailedCall& call) const;

  // What a CDN said of an earlier receipt.
  void note_complete(const std::string& receipt) const;
  void note_incomplete(const std::string& receipt, bool purge_again, Duration pause) const;

 private:
  void write(const std::string& changes, Params params) const;
  void write_about(std::span<const QueuedPurge> purges, const std::string& changes,
                   Params params) const;

  Database& database_;
  CdnRegistration cdn_;
  LogCursor cursor_;
  Duration delay_;
  Duration repeat_delay_;
};

}  // namespace edgelink
