#include "create-service/links/log/log_cursor.hpp"

#include <utility>

namespace edgelink {

LogCursor::LogCursor(Database& database, std::string consumer)
    : database_(database),
      consumer_(std::move(consumer)),
      lease_(database, consumer_, std::chrono::seconds(3)) {}

void LogCursor::create() const {
  query_without_flush(database_, R"(
      INSERT INTO log_cursors (consumer, seq) VALUES ($1, first_log_cursor())
      ON CONFLICT DO NOTHING)",
                      {consumer_});
}

std::optional<LogCursor::Lag> LogCursor::lag() const {
  const Result rows = database_.query(R"(
      SELECT c.seq < head.seq, head.seq, head.pruned_through,
             greatest(0, (SELECT extract(epoch FROM now() - change.logged_at) FROM link_changes change
                          WHERE seq > c.seq ORDER BY seq LIMIT 1))
      FROM log_cursors c, link_log_head head WHERE consumer = $1)",
                                      {consumer_});
  if (rows.empty()) return std::nullopt;
  return Lag{rows[0].boolean(0), rows[0].integer(1), rows[0].integer(2), rows[0].real(3)};
}

std::optional<std::int64_t> LogCursor::claim() const {
  if (!lease_.take()) return std::nullopt;
  const Result row =
      database_.query("SELECT seq FROM log_cursors WHERE consumer = $1", {consumer_});
  if (row.empty()) return std::nullopt;
  return row[0].integer(0);
}

void LogCursor::release(std::optional<std::int64_t> seq) const {
  // An instance that stalled past its lease moves the cursor back. That is wanted: what it wrote
  // late is then written again.
  if (seq) {
    query_without_flush(database_, "UPDATE log_cursors SET seq = $2 WHERE consumer = $1",
                        {consumer_, seq});
  }
  lease_.release();
}

}  // namespace edgelink
