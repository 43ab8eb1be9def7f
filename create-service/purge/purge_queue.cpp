#include "create-service/purge/purge_queue.hpp"

#include <utility>

#include "create-service/purge/purge_allowance.hpp"

namespace edgelink {
namespace {

constexpr int kChangesPerPull = 10'000;
constexpr Duration kBulkQueueTimeout = std::chrono::minutes(10);

// Queues the rows of `changes` (domain, code, seq, kind, logged_at) for the CDN $1, due after $2.
// The delay runs from now and not from logged_at, which may be long before the commit.
std::string enqueue_sql(const std::string& changes) {
  return R"(
      INSERT INTO purge_queue AS old (consumer, domain, code, seq, urgent, logged_at, due_at)
      SELECT cdn.consumer, domain, code, max(seq), bool_or(change.kind IN ('disable', 'purge')),
             min(logged_at), now() + $2::interval
      FROM purge_cdns cdn, ()" +
         changes + R"() change
      WHERE cdn.consumer = $1 AND cdn_purges(cdn, change.kind, domain)
      GROUP BY cdn.consumer, domain, code
      ON CONFLICT (consumer, domain, code) DO UPDATE
      SET seq = excluded.seq, urgent = old.urgent OR excluded.urgent, step = 1, receipt = NULL,
          logged_at = CASE WHEN old.step = 1 THEN old.logged_at ELSE excluded.logged_at END,
          due_at = excluded.due_at)";
}

}  // namespace

PurgeQueue::PurgeQueue(Database& database, const Cdn& cdn, Duration delay, Duration repeat_delay)
    : database_(database),
      cdn_(cdn),
      cursor_(database, "cdn:" + cdn.name),
      delay_(delay),
      repeat_delay_(repeat_delay) {}

void PurgeQueue::enrol() const {
  cursor_.create();
  // A shorter rate window than before must not inherit a longer one's debt, nor new
  // credentials the old ones' back-off.
  Statement describe{R"(
      INSERT INTO purge_cdns AS old (consumer, name, kind, domains, aliases)
      VALUES ($1, $2, $3, $4::text[], $5)
      ON CONFLICT (consumer) DO UPDATE
      SET kind = $3, domains = $4::text[], aliases = $5, seen_at = now(), retired = false,
          retry_at = CASE WHEN old.last_failure = 'credentials' THEN now() ELSE old.retry_at END,
          bucket_full_at = least(old.bucket_full_at, now() + $6::interval))",
                     {cursor_.consumer(), cdn_.name, cdn_.kind, cdn_.domains, cdn_.aliases,
                      Duration(cdn_.rate.window)}};
  // With nothing purged and nothing queued, it is new.
  Statement queue_earlier{enqueue_sql(R"(
      SELECT * FROM link_changes WHERE kind IN ('disable', 'restore', 'purge')
        AND seq <= (SELECT seq FROM log_cursors WHERE consumer = $1)
        AND (SELECT succeeded_at IS NULL FROM purge_cdns WHERE consumer = $1)
        AND NOT EXISTS (SELECT FROM purge_queue WHERE consumer = $1))"),
                          {cursor_.consumer(), delay_}};
  write({std::move(describe), std::move(queue_earlier)}, kBulkQueueTimeout);
}

std::optional<PurgeQueue::State> PurgeQueue::state() const {
  const Result rows = database_.query(R"(
      SELECT c.seq < head.seq, c.seq < head.pruned_through,
             retry_at <= now() AND (SELECT true FROM purge_queue
                                    WHERE consumer = $1 AND due_at <= now()
                                    ORDER BY urgent DESC, step, due_at LIMIT 1) IS NOT NULL,
             greatest(extract(epoch FROM bucket_full_at - now()), 0), failures
      FROM log_cursors c JOIN purge_cdns USING (consumer), link_log_head head
      WHERE consumer = $1)",
                                      {cursor_.consumer()});
  if (rows.empty()) return std::nullopt;
  return State{.log_has_news = rows[0].boolean(0),
               .log_has_gap = rows[0].boolean(1),
               .is_due = rows[0].boolean(2),
               .seconds_until_full = rows[0].real(3),
               .failures = static_cast<int>(rows[0].integer(4))};
}

bool PurgeQueue::pull() const {
  static const std::string kSql = R"(
      WITH start AS (
        SELECT seq FROM log_cursors
        WHERE consumer = $1 AND seq >= (SELECT pruned_through FROM link_log_head)
        FOR NO KEY UPDATE SKIP LOCKED
      ), news AS (
        SELECT * FROM link_changes WHERE seq > (SELECT seq FROM start) ORDER BY seq LIMIT $3
      ), queued AS ()" + enqueue_sql("SELECT * FROM news") +
                                  R"()
      UPDATE log_cursors c
      SET seq = greatest(start.seq, coalesce((SELECT max(seq) FROM news), head.seq))
      FROM start, link_log_head head WHERE consumer = $1
      RETURNING c.seq < head.seq)";
  const Result moved =
      query_without_flush(database_, kSql, {cursor_.consumer(), delay_, kChangesPerPull});
  return !moved.empty() && moved[0].boolean(0);
}

std::int64_t PurgeQueue::bridge_gap() const {
  // A seq is at least its change's time in microseconds. The day allows for clocks and slow
  // commits.
  static const std::string kSql = R"(
      WITH gap AS (
        SELECT to_timestamp(c.seq / 1e6) - interval '1 day' AS since, pruned_through AS seq
        FROM log_cursors c, link_log_head WHERE consumer = $1 AND c.seq < pruned_through
        FOR NO KEY UPDATE OF c
      ), moved AS (
        UPDATE log_cursors SET seq = gap.seq FROM gap WHERE consumer = $1
      ))" + enqueue_sql(R"(
        SELECT domain, code, seq, action AS kind, done_at AS logged_at
        FROM link_history, gap WHERE done_at >= since
        UNION ALL
        SELECT domain, code, seq, 'disable', disabled_at FROM links, gap WHERE disabled_at >= since)");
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

void PurgeQueue::note_accepted(std::span<const QueuedPurge> purges,
                               const std::string& receipt) const {
  // Only a takedown is worth following to completion.
  write({change_sent("DELETE FROM purge_queue", purges, "step = 2 AND NOT (urgent AND $6)",
                     {!receipt.empty()}),
         change_sent(R"(UPDATE purge_queue
                        SET step = step + 1, receipt = CASE WHEN step = 2 THEN $6 END,
                            due_at = CASE WHEN step = 1 THEN now() + $7::interval ELSE now() END)",
                     purges, "true", {receipt, repeat_delay_}),
         spend(purges.size()),
         {R"(UPDATE purge_cdns
             SET failures = 0, last_failure = NULL, last_error = NULL, succeeded_at = now()
             WHERE consumer = $1)",
          {cursor_.consumer()}}});
}

void PurgeQueue::note_failed(std::span<const QueuedPurge> purges, const PurgeFailure& failure,
                             Duration pause_cdn, Duration pause_links) const {
  write({change_sent("UPDATE purge_queue SET due_at = now() + $6::interval", purges, "true",
                     {pause_links}),
         spend(failure.cause == PurgeFailure::Cause::kRefused ? purges.size() : 0),
         {R"(UPDATE purge_cdns
             SET failures = failures + 1, last_failure = $2, last_error = $3,
                 retry_at = now() + $4::interval
             WHERE consumer = $1)",
          {cursor_.consumer(), cause_name(failure.cause), failure.what(), pause_cdn}}});
}

void PurgeQueue::note_progress(const std::string& receipt, Purger::Progress progress,
                               Duration ask_again_after) const {
  const std::string rows = " WHERE consumer = $1 AND urgent AND step = 3 AND receipt = $2";
  if (progress == Purger::Progress::kComplete) {
    write({{"DELETE FROM purge_queue" + rows, {cursor_.consumer(), receipt}}});
    return;
  }
  write({{"UPDATE purge_queue SET step = $3, due_at = now() + $4::interval" + rows,
          {cursor_.consumer(), receipt, progress == Purger::Progress::kRunning ? 3 : 2,
           ask_again_after}}});
}

// Locks the cursor first, as pull() does, so that the two cannot deadlock over the queue's rows.
void PurgeQueue::write(std::vector<Statement> statements, std::optional<Duration> timeout) const {
  statements.insert(statements.begin(),
                    {"SELECT set_config('synchronous_commit', 'off', true) FROM log_cursors"
                     " WHERE consumer = $1 FOR NO KEY UPDATE",
                     {cursor_.consumer()}});
  Connection connection = database_.connection();
  if (timeout) connection.set_timeout(*timeout);
  connection.batch(statements);
}

Statement PurgeQueue::spend(std::size_t tags) const {
  return {R"(UPDATE purge_cdns
             SET bucket_full_at = greatest(bucket_full_at, now()) + make_interval(secs => $2)
             WHERE consumer = $1)",
          {cursor_.consumer(), refill_seconds(cdn_, tags)}};
}

// `verb` is an UPDATE or a DELETE without its WHERE, and `more` are its parameters from $6 on.
Statement PurgeQueue::change_sent(const std::string& verb, std::span<const QueuedPurge> purges,
                                  const std::string& condition, Params more) const {
  std::vector<std::string_view> domains;
  std::vector<std::string_view> codes;
  std::vector<std::int64_t> seqs;
  std::vector<int> steps;
  for (const QueuedPurge& purge : purges) {
    domains.emplace_back(purge.domain);
    codes.emplace_back(purge.code);
    seqs.push_back(purge.seq);
    steps.push_back(purge.step);
  }
  more.insert(more.begin(), {cursor_.consumer(), domains, codes, seqs, steps});
  // The queue fills and empties faster than its statistics follow, so the planner is given no
  // choice but one look-up by key for each link.
  return {verb + R"(
          WHERE ctid = ANY (ARRAY(
            SELECT (SELECT ctid FROM purge_queue
                    WHERE consumer = $1 AND domain = sent.domain AND code = sent.code
                      AND (seq, step) IS NOT DISTINCT FROM (sent.seq, sent.step))
            FROM unnest($2::text[], $3::text[], $4::bigint[], $5::smallint[])
                 AS sent (domain, code, seq, step))) AND )" +
              condition,
          std::move(more)};
}

}  // namespace edgelink
