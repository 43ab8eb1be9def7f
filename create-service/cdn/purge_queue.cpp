#include "create-service/cdn/purge_queue.hpp"

#include <algorithm>
#include <utility>

#include "create-service/cdn/purge_status.hpp"
#include "create-service/postgres/lease.hpp"
#include "create-service/postgres/sql_builder.hpp"

namespace edgelink {
namespace {

constexpr int kChangesPerPull = 10'000;
constexpr Duration kBulkQueueTimeout = std::chrono::minutes(10);

// Queues the rows of `changes` (domain, code, seq, kind, logged_at) for the CDN $1, due after $2.
// The delay runs from now and not from logged_at, which may be long before the commit.
//
// All imports share one row with an empty code. It waits longer, so that a running import keeps
// putting it off and is purged for once.
//
// Who made a change decides its priority, and the log does not record that. So it is taken from the
// link's history: the latest event of the same kind, up to the time of the change.
//
// Within a priority, lanes take turns. A lane is a kind of change plus who made it. So an owner's
// disable waits neither behind other owners' changes nor behind its own edits.
std::string enqueue_sql(const std::string& changes) {
  return R"(
      INSERT INTO purge_queue AS old
          (consumer, domain, code, seq, priority, lane, changes, logged_at, due_at)
      WITH change AS MATERIALIZED (
        SELECT CASE change.kind WHEN 'import' THEN 'import' ELSE domain END AS domain,
               CASE change.kind WHEN 'import' THEN '' ELSE code END AS code,
               change.seq, change.kind, logged_at, cdn.kind = 'webhook' AS is_told
        FROM purge_cdns cdn, ()" +
         changes + R"() change
        WHERE consumer = $1 AND cdn_purges(cdn, change.kind::text, domain, code)
      ), asked AS (
        SELECT array_agg(domain) AS domains, array_agg(code) AS codes
        FROM (SELECT DISTINCT domain, code FROM change WHERE kind <> 'alias' OR is_told) links
      ), event AS MATERIALIZED (
        SELECT event.* FROM asked, link_actions(domains, codes) event WHERE codes IS NOT NULL
      ), explained AS (
        SELECT DISTINCT ON (domain, code, seq) change.*, done_by, done_for,
               coalesce(event_name, change.kind::text) AS action,
               CASE WHEN change.kind = 'alias' AND code NOT LIKE '%/%' THEN 2
                    WHEN change.kind NOT IN ('disable', 'purge') THEN 1
                    WHEN is_owners THEN 1
                    ELSE 0 END AS priority
        FROM change LEFT JOIN event ON (link_domain, link_code, event.kind) = (domain, code, change.kind)
                                   AND event_at <= logged_at
        ORDER BY domain, code, seq, event_at DESC)
      SELECT $1, domain, code, max(seq), min(priority),
             (array_agg(concat(kind, ' ', done_by) ORDER BY priority, seq DESC))[1],
             jsonb_agg(jsonb_build_object(
                 'id', seq::text, 'action', action, 'by', done_by, 'reason', done_for,
                 'at', to_char(logged_at, 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')) ORDER BY seq)
             FILTER (WHERE is_told),
             least(min(logged_at), now()),
             now() + $2::interval + CASE WHEN (domain, code) = ('import', '') THEN interval '2s' ELSE '0s' END
      FROM explained GROUP BY domain, code
      ON CONFLICT (consumer, domain, code) DO UPDATE
      SET seq = excluded.seq, step = 1, receipt = NULL, due_at = excluded.due_at,
          priority = least(old.priority, excluded.priority),
          lane = CASE WHEN old.priority < excluded.priority THEN old.lane ELSE excluded.lane END,
          changes = jsonb_path_query_array(
              CASE WHEN old.step = 1 THEN coalesce(old.changes, '[]') ELSE '[]' END
              || excluded.changes, '$[last - 99 to last]'),
          logged_at = CASE WHEN old.step = 1 THEN old.logged_at ELSE excluded.logged_at END)";
}

// `lanes` steps through the index from each lane to the next, however long they are.
constexpr const char* kDuePurges = R"(
    WITH RECURSIVE lanes (priority, lane) AS (
      VALUES (-1::smallint, '' COLLATE "C")
      UNION ALL
      SELECT next.* FROM lanes, LATERAL (
        SELECT priority, lane FROM purge_queue
        WHERE consumer = $1 AND (priority, lane) > (lanes.priority, lanes.lane)
        ORDER BY priority, lane LIMIT 1) next)
    SELECT domain, code, seq, step, priority, lane, coalesce(changes, '[]') FROM lanes, LATERAL (
      SELECT domain, code, seq, step, changes,
             row_number() OVER (ORDER BY step, due_at ROWS UNBOUNDED PRECEDING) AS turn
      FROM purge_queue
      WHERE consumer = $1 AND (priority, lane) = (lanes.priority, lanes.lane)
        AND step < 3 AND due_at <= now()
      ORDER BY step, due_at LIMIT $2) due
    ORDER BY priority, turn, lane <= $3, lane LIMIT $2)";

}  // namespace

PurgeQueue::PurgeQueue(Database& database, const Cdn& cdn, const Settings& settings)
    : database_(database),
      cdn_(cdn),
      consumer_("cdn:" + cdn.name),
      delay_(settings.duration("purge.delay")),
      repeat_delay_(settings.duration("purge.repeat_delay")),
      longest_wait_(std::max({delay_, repeat_delay_, kLongestPurgeBackoff})) {}

void PurgeQueue::register_cdn() const {
  Statement describe{
      R"(
      INSERT INTO purge_cdns AS old (consumer, name, kind, domains, aliases, proof)
      VALUES ($1, $2, $3, $4::text[], $5, $6)
      ON CONFLICT (consumer) DO UPDATE
      SET kind = $3, domains = $4::text[], aliases = $5, proof = $6, seen_at = now(), retired = false,
          bucket_full_at = least(old.bucket_full_at, now() + $7::interval))",
      {consumer_, cdn_.name, cdn_.vendor->kind, cdn_.domains, cdn_.aliases, cdn_.proof,
       Duration(cdn_.rate.window)}};
  Statement shorten_waits{R"(
      UPDATE purge_queue SET due_at = now() + $3::interval, logged_at = least(logged_at, now())
      WHERE consumer = $1 AND step IN (1, 2, 3) AND due_at > clock_timestamp() + $2::interval)",
                          {consumer_, longest_wait_, repeat_delay_}};
  // A CDN may have cached links before it was listed. It is taken to be new if it has had no purge,
  // and has none queued.
  Statement queue_earlier{enqueue_sql(R"(
      SELECT * FROM link_changes WHERE )" +
                                      std::string(kIsPurgedForProof) + R"(
        AND seq <= (SELECT seq FROM purge_cdns WHERE consumer = $1 AND succeeded_at IS NULL AND proof)
        AND NOT EXISTS (SELECT FROM purge_queue WHERE consumer = $1))"),
                          {consumer_, delay_}};
  Connection connection = database_.connection();
  connection.set_timeout(kBulkQueueTimeout);
  connection.batch({std::move(describe), std::move(shorten_waits), std::move(queue_earlier)});
}

std::optional<PurgeQueue::State> PurgeQueue::state() const {
  const Result rows = read(R"(
      SELECT cdn.seq < head.seq, cdn.seq < head.pruned_through,
             first_due <= now() AND NOT EXISTS (
                 SELECT FROM leases WHERE name = $1 AND holder IS NULL AND is_held(leases)),
             greatest(extract(epoch FROM bucket_full_at - now()), 0), failures
      FROM purge_cdns cdn, link_log_head head, (
        SELECT coalesce(min(first_due), 'infinity') AS first_due, max(last_due) AS last_due
        FROM generate_series(1, 3) AS each_step, LATERAL (
          SELECT min(due_at) AS first_due, max(due_at) AS last_due FROM purge_queue
          WHERE consumer = $1 AND step = each_step) of_step) queue
      WHERE consumer = $1
        AND greatest(last_due - $2::interval, bucket_full_at - $3::interval) <= clock_timestamp())",
                           {longest_wait_, Duration(cdn_.rate.window)});
  if (rows.empty()) return std::nullopt;
  return State{.log_has_news = rows[0].boolean(0),
               .log_has_gap = rows[0].boolean(1),
               .is_due = rows[0].boolean(2),
               .seconds_until_full = rows[0].real(3),
               .failures = static_cast<int>(rows[0].integer(4))};
}

PurgeQueue::Pulled PurgeQueue::pull() const {
  static const std::string kSql = R"(
      WITH start AS (
        SELECT seq FROM purge_cdns
        WHERE consumer = $1 AND seq >= (SELECT pruned_through FROM link_log_head)
        FOR NO KEY UPDATE SKIP LOCKED
      ), news AS (
        SELECT * FROM link_changes WHERE seq > (SELECT seq FROM start) ORDER BY seq LIMIT $3
      ), queued AS ()" + enqueue_sql("TABLE news") +
                                  R"()
      UPDATE purge_cdns cdn
      SET seq = greatest(start.seq, coalesce((SELECT max(seq) FROM news), head.seq))
      FROM start, link_log_head head WHERE consumer = $1
      RETURNING cdn.seq < head.seq, start.seq,
                (SELECT max(seq) FROM news WHERE kind IN ('disable', 'restore', 'edit', 'domains')))";
  const Result moved = query_without_flush(database_, kSql, {consumer_, delay_, kChangesPerPull});
  if (moved.empty()) return {};
  return {moved[0].boolean(0), moved[0].integer(1), moved[0].optional_integer(2).value_or(0)};
}

void PurgeQueue::end_delay(std::int64_t after, std::int64_t through) const {
  write(R"(due AS (UPDATE purge_queue SET due_at = now()
                   WHERE consumer = $1 AND step = 1 AND due_at > now() AND seq > $2 AND seq <= $3))",
        {after, through});
}

std::int64_t PurgeQueue::bridge_gap() const {
  // The history has no seqs, so it is searched by time. A seq is about its change's time in
  // microseconds, or later if the clock has ever been fast. The day allows for slow commits.
  static const std::string kSql = R"(
      WITH gap AS (
        SELECT least(to_timestamp(cdn.seq / 1e6), succeeded_at) - interval '1 day' AS since,
               pruned_through AS seq
        FROM purge_cdns cdn, link_log_head WHERE consumer = $1 AND cdn.seq < pruned_through
        FOR NO KEY UPDATE OF cdn
      ), moved AS (
        UPDATE purge_cdns SET seq = gap.seq FROM gap WHERE consumer = $1
      ))" + enqueue_sql("SELECT revoked.*, seq FROM gap, links_revoked_since(since) AS revoked");
  Connection connection = database_.connection();
  connection.set_timeout(kBulkQueueTimeout);
  return connection.query(kSql, {consumer_, delay_}).affected();
}

std::vector<QueuedPurge> PurgeQueue::due_purges(std::size_t limit,
                                                const std::string& last_lane) const {
  std::vector<QueuedPurge> purges;
  for (const Row row : read(kDuePurges, {limit, last_lane})) {
    purges.push_back({.domain = std::string(row.text(0)),
                      .code = std::string(row.text(1)),
                      .seq = row.integer(2),
                      .step = static_cast<int>(row.integer(3)),
                      .priority = static_cast<int>(row.integer(4)),
                      .lane = std::string(row.text(5)),
                      .changes = std::string(row.text(6))});
  }
  return purges;
}

std::optional<std::string> PurgeQueue::due_receipt() const {
  const Result rows = read(R"(
      SELECT receipt FROM purge_queue
      WHERE consumer = $1 AND step = 3 AND due_at <= now() ORDER BY due_at LIMIT 1)",
                           {});
  return rows.empty() ? std::nullopt : rows[0].optional_text(0);
}

void PurgeQueue::note_accepted(std::span<const QueuedPurge> purges,
                               const std::string& receipt) const {
  // After its first purge a link waits for its second, and then for the CDN to confirm that.
  // Asking for a confirmation costs calls and no proof waits for an alias (priority 2), so an alias
  // is done after the second.
  write_about(purges, R"(
      finished AS (
        DELETE FROM purge_queue WHERE ctid = ANY (ARRAY(TABLE sent))
          AND NOT ($9 AND (step = 1 OR priority < 2 AND $6 <> ''))
      ), advanced AS (
        UPDATE purge_queue
        SET step = step + 1, receipt = CASE WHEN step = 2 THEN $6 END,
            due_at = CASE WHEN step = 1 THEN now() + $7::interval ELSE now() END
        WHERE ctid = ANY (ARRAY(TABLE sent)) AND $9 AND (step = 1 OR priority < 2 AND $6 <> '')
      ), cdn AS (
        UPDATE purge_cdns
        SET failures = 0, last_failure = NULL, last_error = NULL, succeeded_at = now(),
            bucket_full_at = greatest(bucket_full_at, now()) + make_interval(secs => $8)
        WHERE consumer = $1))",
              {receipt, repeat_delay_, cdn_.refill_seconds(purges.size()), cdn_.proof});
}

void PurgeQueue::note_failed(std::span<const QueuedPurge> purges, const PurgeFailure& failure,
                             Duration pause_links) const {
  const bool took_tokens = failure.cause == PurgeFailure::Cause::kRefused;
  write_about(purges, R"(
      paused AS (
        UPDATE purge_queue SET due_at = now() + $6::interval WHERE ctid = ANY (ARRAY(TABLE sent))
      ), cdn AS (
        UPDATE purge_cdns
        SET failures = failures + 1, last_failure = $7, last_error = $8,
            bucket_full_at = greatest(bucket_full_at, now()) + make_interval(secs => $9)
        WHERE consumer = $1))",
              {pause_links, cause_name(failure.cause), failure.what(),
               took_tokens ? cdn_.refill_seconds(purges.size()) : 0});
}

void PurgeQueue::note_progress(const std::string& receipt, PurgeProgress progress,
                               Duration pause) const {
  if (progress == PurgeProgress::kComplete) {
    return write(
        "finished AS (DELETE FROM purge_queue WHERE consumer = $1 AND step = 3 AND receipt = $2)",
        {receipt});
  }
  write(R"(paused AS (UPDATE purge_queue SET step = $3, due_at = now() + $4::interval
                      WHERE consumer = $1 AND step = 3 AND receipt = $2))",
        {receipt, progress == PurgeProgress::kUnknownReceipt ? 2 : 3, pause});
}

// $1 is the consumer, and `params` follow. The queue fills and empties faster than its statistics
// follow, so the planner is held to the indexes' order.
Result PurgeQueue::read(const std::string& sql, Params params) const {
  params.insert(params.begin(), consumer_);
  return database_.connection()
      .batch({steer_planner(Plan::kIndexOrder), {sql, std::move(params)}})
      .back();
}

// `changes` are WITH queries, in which $1 is the consumer and `params` follow. The CDN is locked
// first, so that two writers cannot deadlock over the queue's rows. It is all one statement, since
// a command that is suspended between two would keep the CDN locked.
void PurgeQueue::write(const std::string& changes, Params params) const {
  params.insert(params.begin(), consumer_);
  database_.query(R"(
      WITH locked AS (SELECT set_config('synchronous_commit', 'off', true) FROM purge_cdns
                      WHERE consumer = $1 FOR NO KEY UPDATE), )" +
                      changes + " TABLE locked",
                  params);
}

// As write(), with `params` from $6 on. `sent` has the place of each link that has not changed.
void PurgeQueue::write_about(std::span<const QueuedPurge> purges, const std::string& changes,
                             Params params) const {
  params.insert(params.begin(),
                {array_of(purges, &QueuedPurge::domain), array_of(purges, &QueuedPurge::code),
                 array_of(purges, &QueuedPurge::seq), array_of(purges, &QueuedPurge::step)});
  // This form leaves the planner no choice but one look-up for each link.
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
