#include "create-service/links/log/log_cursor.hpp"

#include <utility>

#include "create-service/base/crypto.hpp"

namespace edgelink {

LogCursor::LogCursor(Database& database, std::string consumer)
    : database_(database), consumer_(std::move(consumer)), holder_(random_text(12)) {}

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
  // No lease is longer than kLease. One that ends much later was taken before the server's clock
  // was set back, and is void.
  const Result claimed = query_without_flush(database_, R"(
      UPDATE log_cursors SET holder = $2, held_until = now() + $3::interval
      WHERE consumer = $1
        AND (holder = $2 OR held_until NOT BETWEEN now() AND now() + 2 * $3::interval)
      RETURNING seq)",
                                             {consumer_, holder_, kLease});
  if (claimed.empty()) return std::nullopt;
  return claimed[0].integer(0);
}

void LogCursor::release(std::optional<std::int64_t> seq) const {
  // An instance that stalled past its lease moves the cursor back. That is wanted: what it wrote
  // late is then written again.
  query_without_flush(database_, R"(
      UPDATE log_cursors
      SET seq = coalesce($3, seq),
          held_until = CASE WHEN holder = $2 THEN '-infinity' ELSE held_until END
      WHERE consumer = $1)",
                      {consumer_, holder_, seq});
}

Result query_without_flush(Database& database, std::string sql, Params params) {
  return database.connection()
      .batch({{"SELECT set_config('synchronous_commit', 'off', true)", {}},
              {std::move(sql), std::move(params)}})
      .back();
}

}  // namespace edgelink
