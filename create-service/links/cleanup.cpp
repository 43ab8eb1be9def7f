#include "create-service/links/cleanup.hpp"

#include <array>
#include <string_view>

#include "create-service/base/service.hpp"
#include "create-service/base/stop.hpp"
#include "create-service/links/link_metrics.hpp"
#include "create-service/store/postgres.hpp"

namespace edgelink {
namespace {

constexpr std::int64_t kCleanupBatchRows = 1000;
constexpr Duration kPauseBetweenBatches{20};
constexpr Duration kIdleCheckInterval{2000};

// Each statement takes a batch size and an age, and returns how many rows it cleaned.
constexpr const char* kDropTargets = R"(
WITH due AS (
  SELECT domain, code FROM links WHERE expires_at <= now() - $2::interval AND url IS NOT NULL
  ORDER BY expires_at LIMIT $1 FOR UPDATE SKIP LOCKED
), dropped AS (
  UPDATE links SET url = NULL FROM due WHERE links.domain = due.domain AND links.code = due.code
  RETURNING 1
)
SELECT count(*) FROM dropped)";

constexpr const char* kDropIdempotencyKeys = R"(
WITH due AS (
  SELECT owner, key FROM idempotency_keys WHERE expires_at <= now() - $2::interval
  ORDER BY expires_at LIMIT $1 FOR UPDATE SKIP LOCKED
), dropped AS (
  DELETE FROM idempotency_keys AS held USING due WHERE held.owner = due.owner AND held.key = due.key
  RETURNING 1
)
SELECT count(*) FROM dropped)";

// Only a prefix goes: it ends before the first change that is young, is still to be purged, or is
// the newest. The head is locked last, as in every other write.
constexpr const char* kPruneLog = R"(
WITH oldest AS (
  SELECT seq, logged_at FROM link_changes
  WHERE seq > (SELECT pruned_through FROM link_log_head)
    AND (SELECT pg_try_advisory_xact_lock(hashtext('edgelink prune'), 0))
  ORDER BY seq LIMIT $1
), kept AS (
  SELECT least((SELECT min(seq) FROM oldest WHERE logged_at > now() - $2::interval),
               link_log_needed_after() + 1, seq) AS first_seq
  FROM link_log_head
), dropped AS (
  DELETE FROM link_changes
  WHERE seq = ANY (ARRAY(SELECT seq FROM oldest, kept WHERE seq < first_seq))
  RETURNING seq
), marked AS (
  UPDATE link_log_state
  SET pruned_through = greatest(pruned_through, (SELECT max(seq) FROM dropped))
  WHERE EXISTS (SELECT FROM dropped)
)
SELECT count(*) FROM dropped)";

constexpr const char* kTickIfIdle = R"(
SELECT log_link_changes('{tick}', '{""}', '{""}') FROM link_log_head AS head
WHERE $1 OR NOT EXISTS (SELECT FROM link_changes WHERE seq = head.seq
                        AND logged_at > now() - interval '1 minute'))";

struct Chore {
  std::string_view kind;
  const char* sql;
  Duration age;
  bool done = false;
};

}  // namespace

void clean_up(Service& service, const std::stop_token& stop) {
  const Settings& settings = service.settings();
  std::array chores{Chore{"target", kDropTargets, settings.duration("cleanup.keep_expired")},
                    Chore{"idempotency_key", kDropIdempotencyKeys, Duration::zero()},
                    Chore{"change", kPruneLog, settings.duration("cleanup.keep_log")}};
  bool more = false;
  // They take turns, so that a backlog of one kind does not hold up the others.
  do {
    more = false;
    for (Chore& chore : chores) {
      if (chore.done) continue;
      const std::int64_t rows =
          service.get<Database>().query(chore.sql, {kCleanupBatchRows, chore.age})[0].integer(0);
      cleaned_rows.add({chore.kind}, rows);
      chore.done = rows < kCleanupBatchRows;
      more = more || !chore.done;
    }
  } while (more && pause_for(kPauseBetweenBatches, stop));
}

void keep_log_ticking(Service& service, const std::stop_token& stop) {
  auto& database = service.get<Database>();
  database.query(kTickIfIdle, {true});
  while (pause_for(kIdleCheckInterval, stop)) {
    database.query(kTickIfIdle, {false});
  }
}

}  // namespace edgelink
