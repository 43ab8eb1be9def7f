#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "create-service/purge/cdns.hpp"
#include "create-service/purge/log_cursor.hpp"

namespace edgelink {

struct QueuedPurge {
  std::string domain;
  std::string code;
  std::int64_t seq = 0;
  int step = 1;
  bool urgent = false;
};

// One CDN's rows in PostgreSQL: its cursor, the links that it has yet to purge, and its back-off.
class PurgeQueue {
 public:
  PurgeQueue(Database& database, const Cdn& cdn, Duration delay, Duration repeat_delay);

  const LogCursor& cursor() const { return cursor_; }

  // Records the CDN's settings. A new one is given every disable, restore and purge in the log.
  void enrol() const;

  struct State {
    bool log_has_news = false;
    bool log_has_gap = false;  // it was pruned past the cursor
    bool is_due = false;       // something is, and no back-off is running
    double seconds_until_full = 0;
    int failures = 0;
  };

  // Empty if the CDN is not enrolled.
  std::optional<State> state() const;

  // Moves changes from the log to the queue, with the cursor. Returns whether more are waiting.
  bool pull() const;
  // Queues what the pruned part of the log held, from the links' history. Returns how many.
  std::int64_t bridge_gap() const;

  // The most urgent first.
  std::vector<QueuedPurge> due_purges(std::size_t limit) const;
  std::optional<std::string> due_receipt() const;

  // These two leave alone a link that has changed again meanwhile.
  void note_accepted(std::span<const QueuedPurge> purges, const std::string& receipt) const;
  void note_failed(std::span<const QueuedPurge> purges, const PurgeFailure& failure,
                   Duration pause_cdn, Duration pause_links) const;

  void note_progress(const std::string& receipt, Purger::Progress progress,
                     Duration ask_again_after) const;

 private:
  void write(std::vector<Statement> statements, std::optional<Duration> timeout = {}) const;
  Statement spend(std::size_t tags) const;
  Statement change_sent(const std::string& verb, std::span<const QueuedPurge> purges,
                        const std::string& condition, Params more = {}) const;

  Database& database_;
  const Cdn& cdn_;
  LogCursor cursor_;
  Duration delay_;
  Duration repeat_delay_;
};

}  // namespace edgelink
