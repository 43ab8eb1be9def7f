#include "create-service/cdn/purge_status.hpp"

#include "create-service/links/log/change_log.hpp"
#include "create-service/links/log/log_cursor.hpp"

namespace edgelink {

std::vector<PurgeBacklog> purge_backlogs(Database& database) {
  // The log counts too, since nothing moves to the queue while the service is down.
  const Result rows = database.query(R"(
      SELECT name, cdn.kind, retired, queue.waiting + log.waiting, finishing,
             greatest(extract(epoch FROM now() - least(queue.oldest, log.oldest)) * 1000, 0)::bigint,
             failures, last_failure, last_error, CASE WHEN retry_at > now() THEN retry_at END,
             succeeded_at
      FROM purge_cdns cdn JOIN log_cursors c USING (consumer),
      LATERAL (SELECT count(*) FILTER (WHERE step = 1) AS waiting,
                      count(*) FILTER (WHERE step > 1) AS finishing, min(logged_at) AS oldest
               FROM purge_queue WHERE consumer = cdn.consumer) queue,
      LATERAL (SELECT count(*) AS waiting, min(change.logged_at) AS oldest
               FROM (SELECT * FROM link_changes WHERE seq > c.seq AND NOT retired
                     ORDER BY seq LIMIT 100000) change
               WHERE cdn_purges(cdn, change.kind, domain)) log
      ORDER BY name)");
  std::vector<PurgeBacklog> backlogs;
  for (const Row row : rows) {
    backlogs.push_back({.name = std::string(row.text(0)),
                        .kind = std::string(row.text(1)),
                        .retired = row.boolean(2),
                        .waiting = row.integer(3),
                        .finishing = row.integer(4),
                        .oldest_age = Duration(row.integer(5)),
                        .failures = row.integer(6),
                        .last_failure = std::string(row.text(7)),
                        .last_error = std::string(row.text(8)),
                        .retry_at = row.optional_time(9),
                        .succeeded_at = row.optional_time(10)});
  }
  return backlogs;
}

std::vector<std::string> retire_absent_cdns(Database& database,
                                            const std::vector<std::string>& in_use) {
  const Result rows = query_without_flush(database, R"(
      WITH seen AS (
        UPDATE purge_cdns SET seen_at = now(), retired = false
        WHERE name = ANY ($1::text[]) AND seen_at < now() - interval '1 minute'
      ), seen_before_the_clock_was_set_back AS (
        UPDATE purge_cdns SET seen_at = now() WHERE seen_at > now() + interval '1 minute'
      )
      UPDATE purge_cdns SET retired = true
      WHERE NOT retired AND name <> ALL ($1::text[])
        AND seen_at < trusted_now() - interval '10 minutes'
      RETURNING name)",
                                          {in_use});
  std::vector<std::string> names;
  for (const Row row : rows) {
    names.emplace_back(row.text(0));
  }
  return names;
}

bool forget_retired_cdn(Database& database, const std::string& name) {
  return !query_without_flush(database, R"(
      WITH forgotten AS (
        DELETE FROM log_cursors WHERE consumer IN (
          SELECT consumer FROM purge_cdns
          WHERE name = $1 AND retired AND seen_at < trusted_now() - interval '30 days')
        RETURNING consumer
      ), emptied AS (
        DELETE FROM purge_queue WHERE consumer = (SELECT consumer FROM forgotten)
      ), untimed AS (
        DELETE FROM purge_clocks WHERE consumer = (SELECT consumer FROM forgotten)
      )
      SELECT FROM forgotten)",
                              {name})
              .empty();
}

std::int64_t forget_old_aliases(Database& database, const std::string& cdn, Duration age) {
  // The queue does not say why a link is in it. One with a history may have been restored, and a
  // CDN may keep a 410 for longer than a 404, so it stays.
  return query_without_flush(database, R"(
      DELETE FROM purge_queue WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM purge_queue queued
        WHERE consumer = (SELECT consumer FROM purge_cdns WHERE name = $1)
          AND NOT urgent AND logged_at < (SELECT trusted_now()) - $2::interval
          AND NOT link_has_history(domain, code)
        LIMIT 5000 FOR UPDATE SKIP LOCKED)))",
                             {cdn, age})
      .affected();
}

std::vector<CdnProgress> purge_progress(Database& database, const std::string& domain,
                                        const std::vector<std::string>& codes, std::int64_t seq) {
  const Result rows = database.query(R"(
      SELECT name, kind, last_error,
             CASE WHEN c.seq < $3 THEN 'pending'
                  ELSE coalesce((SELECT (ARRAY['pending', 'purged', 'confirming'])[min(step)]
                                 FROM purge_queue WHERE consumer = cdn.consumer AND domain = $1
                                   AND code = ANY ($2::text[])), 'done') END
      FROM purge_cdns cdn JOIN log_cursors c USING (consumer)
      WHERE NOT retired AND cdn_purges(cdn, 'disable', $1) ORDER BY name)",
                                     {domain, codes, seq});
  std::vector<CdnProgress> progress;
  for (const Row row : rows) {
    progress.push_back({.name = std::string(row.text(0)),
                        .kind = std::string(row.text(1)),
                        .state = std::string(row.text(3)),
                        .error = std::string(row.text(2))});
  }
  return progress;
}

LatestRevocation latest_revocation(Database& database, LinkKey key, Duration recent_for) {
  // A change that seems to lie in the future was logged before the clock was set back.
  static const std::string kSql = R"(
      SELECT coalesce(latest.seq, pruned_through), database_id,
             coalesce(logged_at BETWEEN now() - $3::interval AND clock_timestamp(), false)
      FROM link_log_head LEFT JOIN (
        SELECT * FROM (SELECT seq, logged_at FROM link_changes
                       WHERE domain = $1 AND code = $2 AND kind IN )" +
                                  std::string(kPurgedKinds) + R"( OFFSET 0) changes
        ORDER BY seq DESC LIMIT 1) latest ON true)";
  const Result rows = database.query(kSql, {key.domain, key.code, recent_for});
  return {rows[0].integer(0), rows[0].integer(1), rows[0].boolean(2)};
}

}  // namespace edgelink
