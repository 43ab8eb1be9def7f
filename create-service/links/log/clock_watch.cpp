#include "create-service/links/log/clock_watch.hpp"

#include "create-service/base/log.hpp"

namespace edgelink {
namespace {

Gauge clock_doubted{
    "edgelink_clock_doubted",
    "1 while cleanup waits, because PostgreSQL's clock has jumped or no service ran for a while."};

// It writes every 10 s, or at once after a jump, and returns whether the clock is doubted. To the
// database, a time in which no service ran looks like a jump; that only delays cleanup by an hour.
constexpr const char* kLookAtClock = R"(
WITH judged AS (
  SELECT CASE WHEN abs(extract(epoch FROM now() - believed_at)) <= 300 THEN NULL
              WHEN abs(extract(epoch FROM now() - seen_at)) > 300 THEN now()
              WHEN now() > jumped_at + interval '1 hour' THEN NULL
              ELSE coalesce(jumped_at, now()) END AS jumped_at,
         now() BETWEEN seen_at AND seen_at + interval '10 seconds' AS is_fresh,
         jumped_at IS NOT NULL AS was_doubted
  FROM clock_watch
), written AS (
  INSERT INTO clock_watch AS old (seen_at, believed_at, jumped_at)
  SELECT now(), now(), (SELECT jumped_at FROM judged) WHERE NOT EXISTS (SELECT FROM judged WHERE is_fresh)
  ON CONFLICT (only_row) DO UPDATE
  SET seen_at = now(), jumped_at = excluded.jumped_at,
      believed_at = CASE WHEN excluded.jumped_at IS NULL THEN now() ELSE old.believed_at END
  RETURNING jumped_at
), corrected AS (
  -- Changes that were logged under a clock ahead would hold up pruning and re-checks until that
  -- time came. A seq is at least its time in microseconds, which finds them by the index.
  UPDATE link_changes SET logged_at = now()
  WHERE (SELECT was_doubted FROM judged) AND (SELECT jumped_at IS NULL FROM written)
    AND seq > (extract(epoch FROM now()) * 1000000)::bigint AND logged_at > now()
)
SELECT EXISTS (SELECT FROM judged WHERE jumped_at IS NOT NULL) FROM link_log_head)";

}  // namespace

Job clock_watch_job(Database& database) {
  const auto look = [&database, was_doubted = false](const std::stop_token&) mutable {
    const bool is_doubted = database.query(kLookAtClock)[0].boolean(0);
    clock_doubted.set(is_doubted ? 1 : 0);
    if (!std::exchange(was_doubted, is_doubted) && is_doubted) {
      log_warning(
          "the database's clock has jumped, or no service ran for a while; cleanup waits for an "
          "hour");
    }
  };
  return {.name = "clock_watch", .run = look};
}

}  // namespace edgelink
