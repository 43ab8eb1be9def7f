#include "create-service/links/link_jobs.hpp"

#include "create-service/base/log.hpp"
#include "create-service/base/stop.hpp"
#include "create-service/links/domains/domain_changes.hpp"
#include "create-service/links/find/link_counts.hpp"
#include "create-service/links/link_table.hpp"

namespace edgelink {
namespace {

Counter cleaned_rows{"edgelink_cleanup_rows_total",
                     "What cleanup has dropped, by kind: target, idempotency_key or change.",
                     {"kind"}};
Gauge clock_doubted{
    "edgelink_clock_doubted",
    "1 while cleanup waits, because PostgreSQL's clock has jumped or no service ran for a while."};
Counter ended_lock_holders{
    "edgelink_log_lock_holders_ended_total",
    "PostgreSQL sessions that were ended because they kept the change log's lock."};

constexpr std::int64_t kCleanupBatchRows = 1000;
constexpr Duration kPauseBetweenBatches{20};

constexpr const char* kDropLapsedKeys = R"(
DELETE FROM idempotency_keys WHERE (owner, key) IN (
  SELECT owner, key FROM idempotency_keys WHERE expires_at <= trusted_now()
  ORDER BY expires_at LIMIT $1 FOR UPDATE SKIP LOCKED))";

// The log must have no holes. So pruning stops at the first change that is younger than $2, is
// still to be purged, or is the newest. The head is locked last, as in every other write.
constexpr const char* kPruneLog = R"(
WITH oldest AS (
  SELECT seq, logged_at FROM link_changes
  WHERE seq > (SELECT pruned_through FROM link_log_head)
    AND (SELECT pg_try_advisory_xact_lock(hashtext('edgelink prune'), 0))
  ORDER BY seq LIMIT $1
), kept AS (
  SELECT least((SELECT min(seq) FROM oldest WHERE logged_at > trusted_now() - $2::interval),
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

// One short transaction of each kind in turn, so that a backlog of one does not hold up the others.
Job cleanup_job(const Settings& settings, Database& database) {
  const auto clean_up = [&](const std::stop_token& stop) {
    bool has_more = false;
    const auto count = [&](std::string_view kind, std::int64_t rows) {
      cleaned_rows.add({kind}, rows);
      if (rows == kCleanupBatchRows) has_more = true;
    };
    const Params old_changes{kCleanupBatchRows, settings.duration("cleanup.keep_log")};
    do {
      has_more = false;
      count("target", drop_expired_targets(database, kCleanupBatchRows,
                                           settings.duration("cleanup.keep_expired")));
      count("idempotency_key", database.query(kDropLapsedKeys, {kCleanupBatchRows}).affected());
      count("change", database.query(kPruneLog, old_changes)[0].integer(0));
    } while (
        pause_for(has_more ? kPauseBetweenBatches : settings.duration("cleanup.interval"), stop));
  };
  return {"cleanup", Duration(5000), clean_up};
}

constexpr const char* kTickIfIdle = R"(
SELECT log_link_changes('{tick}', '{""}', '{""}') FROM link_log_head AS head
WHERE $1 OR NOT EXISTS (SELECT FROM link_changes WHERE seq = head.seq
                        AND logged_at BETWEEN now() - interval '1 minute' AND now()))";

// Logs a tick at the start, and whenever nothing has been logged for a minute.
Job log_tick_job(Database& database) {
  const auto tick = [&database](const std::stop_token& stop) {
    database.query(kTickIfIdle, {true});
    while (pause_for(std::chrono::seconds(2), stop)) {
      database.query(kTickIfIdle, {false});
    }
  };
  return {.name = "log_tick", .run = tick};
}

// Cleanup cannot be undone, so trusted_now() stays at `believed_at` for an hour after the clock has
// jumped by over 5 minutes. A time in which no service ran looks like a jump too. This statement
// notes the time every 10 s, or at once after a jump, and returns whether the clock is doubted.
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
  -- Changes that were logged while the clock was ahead would hold up pruning and re-checks until
  -- that time came. A seq is at least its time in microseconds, which finds them by the index.
  UPDATE link_changes SET logged_at = now()
  WHERE (SELECT was_doubted FROM judged) AND (SELECT jumped_at IS NULL FROM written)
    AND seq > (extract(epoch FROM now()) * 1000000)::bigint AND logged_at > now()
)
SELECT EXISTS (SELECT FROM judged WHERE jumped_at IS NOT NULL) FROM link_log_head)";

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

// Finds the session that holds the log's lock: a row's xmax is the transaction that locked it last.
// One that waits for the disk or a replica is spared. Ending it would help nobody, and could show a
// commit that no replica has. Ours end by themselves, unless they are waiting for their client.
constexpr const char* kStalledLockHolder = R"(
SELECT pid, backend_xid::text, application_name FROM pg_stat_activity
WHERE backend_xid = (SELECT xmax FROM link_log_state WHERE only_row)
  AND CASE WHEN application_name = 'edgelink' THEN wait_event_type = 'Client'
           ELSE coalesce(wait_event_type, '') NOT IN ('IO', 'IPC', 'LWLock') END)";

constexpr const char* kEndLockHolder =
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = $1 AND backend_xid::text = "
    "$2";

// Every write waits for the change log's lock. The server ends a session that idles while it holds
// the lock, and this job ends one that keeps it in any other way, such as in a long statement.
Job log_lock_job(Database& database) {
  using Clock = std::chrono::steady_clock;
  static constexpr Duration kLongestHold{1600};
  const auto check = [&database, holder = std::string(),
                      since = Clock::now()](const std::stop_token&) mutable {
    const Result found = database.query(kStalledLockHolder);
    if (found.empty()) return;
    const auto now = Clock::now();
    if (std::exchange(holder, found[0].text(1)) != found[0].text(1)) since = now;
    if (now - since < kLongestHold ||
        database.query(kEndLockHolder, {found[0].text(0), holder}).empty())
      return;
    ended_lock_holders.add();
    log_warning("ended a session that kept the change log's lock",
                {{"pid", found[0].integer(0)}, {"application", found[0].text(2)}});
  };
  return {"log_lock", Duration(150), check};
}

}  // namespace

std::vector<Job> link_jobs(const Settings& settings, Database& database, const Domains& domains) {
  return {cleanup_job(settings, database),
          log_tick_job(database),
          clock_watch_job(database),
          log_lock_job(database),
          outbox_job(database),
          link_counts_job(database),
          domains_job(domains)};
}

}  // namespace edgelink
