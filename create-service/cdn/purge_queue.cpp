#include "create-service/cdn/purge_queue.hpp"

#include <utility>

#include "create-service/links/log/change_log.hpp"

namespace edgelink {
namespace {

constexpr int kChangesPerPull = 10'000;
constexpr Duration kBulkQueueTimeout = std::chrono::minutes(10);

// Every write to a queue locks its cursor first, so that two cannot deadlock over the queue's rows.
constexpr const char* kLockCursor = R"(
    INSERT INTO purge_clocks AS old (consumer)
    SELECT consumer FROM log_cursors WHERE consumer = $1 FOR NO KEY UPDATE
    ON CONFLICT (consumer) DO UPDATE SET written_at = greatest(old.written_at, now())
    RETURNING set_config('synchronous_commit', 'off', true))";

// Queues the rows of `changes` (domain, code, seq, kind, logged_at) for the CDN $1, due after $2.
// The delay runs from now and not from logged_at, which may be long before the commit.
//
// An urgent purge goes ahead of the rest. An edit is logged as a restore, but unlike a restore it
// leaves a CDN redirecting to the wrong place.
std::string enqueue_sql(const std::string& changes) {
  return R"(
      INSERT INTO purge_queue AS old (consumer, domain, code, seq, urgent, logged_at, due_at)
      WITH change AS MATERIALIZED ()" +
         changes + R"(), restored AS (
        SELECT domain, code, row_number() OVER () AS place FROM change WHERE kind = 'restore'
      ), edited AS (
        SELECT domain, code FROM restored
        JOIN find_edge_links(ARRAY(SELECT domain FROM restored ORDER BY place),
                               ARRAY(SELECT code FROM restored ORDER BY place)) USING (place)
        WHERE is_edited OR is_unreachable)
      SELECT cdn.consumer, domain, code, max(seq),
             bool_or(change.kind IN ('disable', 'purge') OR (domain, code) IN (TABLE edited)),
             least(min(logged_at), now()), now() + $2::interval
      FROM purge_cdns cdn, change
      WHERE cdn.consumer = $1 AND cdn_purges(cdn, change.kind, domain)
      GROUP BY cdn.consumer, domain, code
      ON CONFLICT (consumer, domain, code) DO UPDATE
      SET seq = excluded.seq, urgent = old.urgent OR excluded.urgent, step = 1, receipt = NULL,
          logged_at = CASE WHEN old.step = 1 THEN old.logged_at ELSE excluded.logged_at END,
          due_at = excluded.due_at)";
}

}  // namespace

PurgeQueue::PurgeQueue(Database& database, CdnRegistration cdn, Duration delay,
                       Duration repeat_delay)
    : database_(database),
      cdn_(std::move(cdn)),
      cursor_(database, "cdn:" + cdn_.name),
      delay_(delay),
      repeat_delay_(repeat_delay) {}

void PurgeQueue::register_cdn() const {
  cursor_.create();
  // The settings may have changed since the row was written. So a back-off for bad credentials
  // ends, and the rate limit's bucket takes at most the present window to fill.
  Statement describe{
      R"(
      INSERT INTO purge_cdns AS old (consumer, name, kind, domains, aliases)
      VALUES ($1, $2, $3, $4::text[], $5)
      ON CONFLICT (consumer) DO UPDATE
      SET kind = $3, domains = $4::text[], aliases = $5, seen_at = now(), retired = false,
          retry_at = CASE WHEN old.last_failure = 'credentials' THEN now() ELSE old.retry_at END,
          bucket_full_at = least(old.bucket_full_at, now() + $6::interval))",
      {cursor_.consumer(), cdn_.name, cdn_.kind, cdn_.domains, cdn_.aliases, cdn_.rate_window}};
  // A CDN may have cached links before it was listed. It is taken to be new if it has had no purge,
  // and has none queued.
  Statement queue_earlier{enqueue_sql(R"(
      SELECT * FROM link_changes WHERE kind IN )" +
                                      std::string(kPurgedKinds) + R"(
        AND seq <= (SELECT seq FROM log_cursors WHERE consumer = $1)
        AND (SELECT succeeded_at IS NULL FROM purge_cdns WHERE consumer = $1)
        AND NOT EXISTS (SELECT FROM purge_queue WHERE consumer = $1))"),
                          {cursor_.consumer(), delay_}};
  Connection connection = database_.connection();
  connection.set_timeout(kBulkQueueTimeout);
  connection.batch(
      {{kLockCursor, {cursor_.consumer()}}, std::move(describe), std::move(queue_earlier)});
}

std::optional<PurgeQueue::State> PurgeQueue::state() const {
  const Result rows = database_.query(R"(
      SELECT c.seq < head.seq, c.seq < head.pruned_through,
             retry_at <= now() AND (SELECT true FROM purge_queue
                                    WHERE consumer = $1 AND due_at <= now()
                                    ORDER BY urgent DESC, step, due_at LIMIT 1) IS NOT NULL,
             greatest(extract(epoch FROM bucket_full_at - now()), 0), failures,
             written_at > clock_timestamp()
      FROM log_cursors c JOIN purge_cdns USING (consumer) JOIN purge_clocks USING (consumer),
           link_log_head head
      WHERE consumer = $1)",
                                      {cursor_.consumer()});
  if (rows.empty()) return std::nullopt;
  return State{.log_has_news = rows[0].boolean(0),
               .log_has_gap = rows[0].boolean(1),
               .is_due = rows[0].boolean(2),
               .seconds_until_full = rows[0].real(3),
               .failures = static_cast<int>(rows[0].integer(4)),
               .clock_went_back = rows[0].boolean(5)};
}

void PurgeQueue::rewind() const {
  Connection connection = database_.connection();
  connection.set_timeout(kBulkQueueTimeout);
  connection.query(R"(
      WITH step AS (
        SELECT written_at - now() AS back FROM log_cursors JOIN purge_clocks USING (consumer)
        WHERE consumer = $1 AND written_at > clock_timestamp() FOR NO KEY UPDATE
      ), links AS (
        UPDATE purge_queue SET due_at = due_at - back, logged_at = least(logged_at, now())
        FROM step WHERE consumer = $1 AND due_at > now()
      ), cdn AS (
        UPDATE purge_cdns SET retry_at = retry_at - back, bucket_full_at = bucket_full_at - back
        FROM step WHERE consumer = $1
      )
      UPDATE purge_clocks SET written_at = now() FROM step WHERE consumer = $1)",
                   {cursor_.consumer()});
}

PurgeQueue::Pulled PurgeQueue::pull() const {
  static const std::string kSql = R"(
      WITH start AS (
        SELECT seq FROM log_cursors
        WHERE consumer = $1 AND seq >= (SELECT pruned_through FROM link_log_head)
        FOR NO KEY UPDATE SKIP LOCKED
      ), news AS (
        SELECT * FROM link_changes WHERE seq > (SELECT seq FROM start) ORDER BY seq LIMIT $3
      ), timed AS (
        UPDATE purge_clocks
        SET written_at = greatest(written_at, now()),
            reached_at = least(now(), (SELECT max(logged_at) FROM news))
        FROM start WHERE consumer = $1
      ), queued AS ()" + enqueue_sql("SELECT * FROM news") +
                                  R"()
      UPDATE log_cursors c
      SET seq = greatest(start.seq, coalesce((SELECT max(seq) FROM news), head.seq))
      FROM start, link_log_head head WHERE consumer = $1
      RETURNING c.seq < head.seq, start.seq,
                (SELECT max(seq) FROM news WHERE kind IN ('disable', 'restore')))";
  const Result moved =
      query_without_flush(database_, kSql, {cursor_.consumer(), delay_, kChangesPerPull});
  if (moved.empty()) return {};
  Pulled pulled{.has_more = moved[0].boolean(0)};
  if (!moved[0].is_null(2)) pulled.revocations = Seqs{moved[0].integer(1), moved[0].integer(2)};
  return pulled;
}

void PurgeQueue::hasten(Seqs seqs) const {
  // Naming both values of `urgent` lets the index lead straight to the rows that are not yet due.
  write(R"(hastened AS (UPDATE purge_queue SET due_at = now()
                        WHERE consumer = $1 AND urgent IN (true, false) AND step = 1
                          AND due_at > now() AND seq > $2 AND seq <= $3))",
        {seqs.after, seqs.through});
}

std::int64_t PurgeQueue::bridge_gap() const {
  // The history has no seqs, so it is searched by time. Release 1.0.0 kept no reached_at,
  // but a seq is about its change's time in microseconds. The day allows for slow commits.
  static const std::string kSql = R"(
      WITH gap AS (
        SELECT least(to_timestamp(c.seq / 1e6), reached_at) - interval '1 day' AS since,
               pruned_through AS seq
        FROM log_cursors c JOIN purge_clocks USING (consumer), link_log_head
        WHERE consumer = $1 AND c.seq < pruned_through
        FOR NO KEY UPDATE OF c
      ), moved AS (
        UPDATE log_cursors SET seq = gap.seq FROM gap WHERE consumer = $1
      ), timed AS (
        UPDATE purge_clocks SET written_at = greatest(written_at, now()) FROM gap WHERE consumer = $1
      ))" + enqueue_sql(R"(
        SELECT revoked.*, seq FROM gap, links_revoked_since(since) AS revoked)");
  Connection connection = database_.connection();
  connection.set_timeout(kBulkQueueTimeout);
  return connection.query(kSql, {cursor_.consumer(), delay_}).affected();
}

std::vector<QueuedPurge> PurgeQueue::due_purges(std::size_t limit) const {
  const Result rows = database_.query(R"(
      SELECT domain, code, seq, step, urgent FROM purge_queue
      WHERE consumer = $1 AND step < 3 AND due_at <= now()
      ORDER BY urgent DESC, step, due_at LIMIT $2)",
                                      {cursor_.consumer(), limit});
  std::vector<QueuedPurge> purges;
  for (const Row row : rows) {
    purges.push_back({.domain = std::string(row.text(0)),
                      .code = std::string(row.text(1)),
                      .seq = row.integer(2),
                      .step = static_cast<int>(row.integer(3)),
                      .urgent = row.boolean(4)});
  }
  return purges;
}

std::optional<std::string> PurgeQueue::due_receipt() const {
  const Result rows = database_.query(R"(
      SELECT receipt FROM purge_queue
      WHERE consumer = $1 AND urgent AND step = 3 AND due_at <= now() ORDER BY due_at LIMIT 1)",
                                      {cursor_.consumer()});
  return rows.empty() ? std::nullopt : rows[0].optional_text(0);
}

void PurgeQueue::note_accepted(std::span<const QueuedPurge> purges, const std::string& receipt,
                               double refill_seconds) const {
  // Asking after a receipt costs calls, and only a takedown's proof needs the answer.
  write_about(purges, R"(
      finished AS (
        DELETE FROM purge_queue WHERE ctid = ANY (ARRAY(TABLE sent))
          AND step = 2 AND NOT (urgent AND $6 <> '')
      ), advanced AS (
        UPDATE purge_queue
        SET step = step + 1, receipt = CASE WHEN step = 2 THEN $6 END,
            due_at = CASE WHEN step = 1 THEN now() + $7::interval ELSE now() END
        WHERE ctid = ANY (ARRAY(TABLE sent)) AND (step = 1 OR urgent AND $6 <> '')
      ), cdn AS (
        UPDATE purge_cdns
        SET failures = 0, last_failure = NULL, last_error = NULL, succeeded_at = now(),
            bucket_full_at = greatest(bucket_full_at, now()) + make_interval(secs => $8)
        WHERE consumer = $1))",
              {receipt, repeat_delay_, refill_seconds});
}

void PurgeQueue::note_failed(std::span<const QueuedPurge> purges, const FailedCall& call) const {
  write_about(purges, R"(
      paused AS (
        UPDATE purge_queue SET due_at = now() + $6::interval WHERE ctid = ANY (ARRAY(TABLE sent))
      ), cdn AS (
        UPDATE purge_cdns
        SET failures = failures + 1, last_failure = $7, last_error = $8,
            retry_at = now() + $9::interval,
            bucket_full_at = greatest(bucket_full_at, now()) + make_interval(secs => $10)
        WHERE consumer = $1))",
              {call.pause_links, call.cause, call.message, call.pause_cdn, call.refill_seconds});
}

void PurgeQueue::note_complete(const std::string& receipt) const {
  write(R"(finished AS (DELETE FROM purge_queue
                        WHERE consumer = $1 AND urgent AND step = 3 AND receipt = $2))",
        {receipt});
}

void PurgeQueue::note_incomplete(const std::string& receipt, bool purge_again,
                                 Duration pause) const {
  write(R"(paused AS (UPDATE purge_queue SET step = $3, due_at = now() + $4::interval
                      WHERE consumer = $1 AND urgent AND step = 3 AND receipt = $2))",
        {receipt, purge_again ? 2 : 3, pause});
}

// `changes` are WITH queries, in which $1 is the consumer and `params` follow. A command that
// purges may be suspended between two statements, and would keep the cursor locked. So this is only
// one.
void PurgeQueue::write(const std::string& changes, Params params) const {
  params.insert(params.begin(), cursor_.consumer());
  database_.query(std::string("WITH locked AS (") + kLockCursor + "), " + changes + " TABLE locked",
                  params);
}

// As write(), with `params` from $6 on. `sent` has the place of each link that has not changed.
void PurgeQueue::write_about(std::span<const QueuedPurge> purges, const std::string& changes,
                             Params params) const {
  params.insert(params.begin(),
                {array_of(purges, [](const QueuedPurge& purge) { return purge.domain; }),
                 array_of(purges, [](const QueuedPurge& purge) { return purge.code; }),
                 array_of(purges, [](const QueuedPurge& purge) { return purge.seq; }),
                 array_of(purges, [](const QueuedPurge& purge) { return purge.step; })});
  // The queue fills and empties faster than its statistics follow, so the planner is given no
  // choice but one look-up by key for each link.
  write(R"(
      sent AS MATERIALIZED (
        SELECT (SELECT ctid FROM purge_queue
                WHERE consumer = $1 AND domain = link.domain AND code = link.code
                  AND (seq, step) IS NOT DISTINCT FROM (link.seq, link.step))
        FROM unnest($2::text[], $3::text[], $4::bigint[], $5::smallint[])
             AS link (domain, code, seq, step)), )" +
            changes,
        std::move(params));
}

}  // namespace edgelink
