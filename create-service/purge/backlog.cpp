#include "create-service/purge/backlog.hpp"

#include "create-service/base/json.hpp"
#include "create-service/base/log.hpp"
#include "create-service/base/stop.hpp"
#include "create-service/purge/cdns.hpp"
#include "create-service/purge/log_cursor.hpp"
#include "create-service/purge/purge_metrics.hpp"

namespace edgelink {
namespace {

// A retired CDN keeps its cursor and queue for a month, but holds up neither takedowns nor pruning.
void retire_absent_cdns(Database& database, const Cdns& cdns) {
  std::vector<std::string> names;
  for (const Cdn& cdn : cdns.all) {
    names.push_back(cdn.name);
  }
  const Result retired = query_without_flush(database, R"(
      WITH seen AS (
        UPDATE purge_cdns SET seen_at = now(), retired = false
        WHERE name = ANY ($1::text[]) AND seen_at < now() - interval '1 minute'
      ), forgotten AS (
        DELETE FROM log_cursors WHERE consumer IN (
          SELECT consumer FROM purge_cdns
          WHERE retired AND name <> ALL ($1::text[]) AND seen_at < now() - interval '30 days')
        RETURNING consumer
      ), emptied AS (
        DELETE FROM purge_queue WHERE consumer = ANY (ARRAY(SELECT consumer FROM forgotten))
          AND EXISTS (SELECT FROM forgotten)
      )
      UPDATE purge_cdns SET retired = true
      WHERE NOT retired AND name <> ALL ($1::text[]) AND seen_at < now() - interval '10 minutes'
      RETURNING name)",
                                             {names});
  for (const Row row : retired) {
    log_warning("no instance purges this CDN any more", {{"cdn", row.text(0)}});
  }
}

// By then the CDN's 404 has lapsed by itself. A row with a history may be a restore, and stays.
void forget_old_aliases(Database& database, const std::string& cdn, Duration age) {
  const Result forgotten = query_without_flush(database, R"(
      DELETE FROM purge_queue WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM purge_queue queued
        WHERE consumer = (SELECT consumer FROM purge_cdns WHERE name = $1)
          AND NOT urgent AND logged_at < now() - $2::interval
          AND NOT EXISTS (SELECT FROM link_history
                          WHERE domain = queued.domain AND code = queued.code OFFSET 0)
        LIMIT 20000 FOR UPDATE SKIP LOCKED)))",
                                               {cdn, age});
  if (forgotten.affected() == 0) return;
  log_warning("new aliases waited too long for their purge, and were dropped from the queue",
              {{"cdn", cdn}, {"aliases", forgotten.affected()}});
}

}  // namespace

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
      LATERAL (SELECT count(*) AS waiting, min(logged_at) AS oldest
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

Json backlog_json(const PurgeBacklog& backlog) {
  const bool failing = backlog.failures > 0;
  return {{"name", backlog.name},
          {"kind", backlog.kind},
          {"retired", backlog.retired},
          {"waiting", backlog.waiting},
          {"finishing", backlog.finishing},
          {"oldest_age_ms", backlog.oldest_age.count()},
          {"failures", backlog.failures},
          {"failure", failing ? Json(backlog.last_failure) : Json()},
          {"error", failing ? Json(backlog.last_error) : Json()},
          {"retry_at", json_or_null(backlog.retry_at)},
          {"succeeded_at", json_or_null(backlog.succeeded_at)}};
}

namespace {

// Returns how many links it counted.
std::int64_t review_purge_backlogs(Database& database, const Cdns& cdns, Duration patience) {
  retire_absent_cdns(database, cdns);
  std::int64_t counted = 0;
  for (PurgeBacklog& backlog : purge_backlogs(database)) {
    counted += backlog.waiting + backlog.finishing;
    if (backlog.oldest_age > patience) forget_old_aliases(database, backlog.name, patience);
    if (backlog.retired) backlog = {.name = backlog.name};  // so that its alerts end
    purge_backlog.set({backlog.name}, static_cast<double>(backlog.waiting));
    purge_oldest.set({backlog.name}, std::chrono::duration<double>(backlog.oldest_age).count());
    const bool refused = backlog.last_failure == cause_name(PurgeFailure::Cause::kCredentials);
    purge_bad_credentials.set({backlog.name}, refused ? 1 : 0);
  }
  return counted;
}

}  // namespace

Job purge_backlog_job(const Settings& settings, Database& database, const Cdns& cdns) {
  const Duration patience = settings.duration("purge.forget_aliases_after");
  return {
      .name = "purge_backlog", .run = [&database, &cdns, patience](const std::stop_token& stop) {
        // Counting a huge backlog is slow, so it is then done less often.
        constexpr std::int64_t kLinksPerMsOfPause = 100;
        const Duration pause(review_purge_backlogs(database, cdns, patience) / kLinksPerMsOfPause);
        pause_for(std::min<Duration>(pause, std::chrono::seconds(15)), stop);
      }};
}

}  // namespace edgelink
