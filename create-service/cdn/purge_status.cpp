#include "create-service/cdn/purge_status.hpp"

#include "create-service/base/json.hpp"
#include "create-service/base/log.hpp"
#include "create-service/base/stop.hpp"
#include "create-service/postgres/lease.hpp"
#include "create-service/postgres/losses.hpp"

namespace edgelink {
namespace {

Gauge purge_backlog{
    "edgelink_purge_backlog", "Links that await their first purge, over all instances.", {"cdn"}};
Gauge purge_oldest{"edgelink_purge_oldest_age_seconds",
                   "Age of the oldest change that a CDN has not finished purging.",
                   {"cdn"}};
Gauge purge_bad_credentials{
    "edgelink_purge_bad_credentials", "1 while a CDN refuses the credentials.", {"cdn"}};

// A CDN that has been in no instance's settings for 10 minutes holds up no proof and no pruning.
void retire_absent_cdns(Database& database, const Cdns& in_use) {
  for (const Row row : query_without_flush(database, R"(
      WITH seen AS (
        UPDATE purge_cdns SET seen_at = now(), retired = false
        WHERE name = ANY ($1::text[]) AND seen_at < now() - interval '1 minute'
           OR seen_at > now() + interval '1 minute')
      UPDATE purge_cdns SET retired = true
      WHERE NOT retired AND name <> ALL ($1::text[])
        AND seen_at < trusted_now() - interval '10 minutes'
      RETURNING name)",
                                           {array_of(in_use.all, &Cdn::name)})) {
    log_warning("no instance purges this CDN any more", {{"cdn", row.text(0)}});
  }
}

// Deletes a retired CDN with its queue, if it has been out of use for 30 days.
bool forget_retired_cdn(Database& database, const std::string& name) {
  return !query_without_flush(database, R"(
      WITH forgotten AS (
        DELETE FROM purge_cdns
        WHERE name = $1 AND retired AND seen_at < trusted_now() - interval '30 days'
        RETURNING consumer
      ), emptied AS (DELETE FROM purge_queue WHERE consumer = (TABLE forgotten))
      TABLE forgotten)",
                              {name})
              .empty();
}

// An alias is purged only for the 404 that the CDN may hold, which lapses by itself. Drops a batch
// of those that have waited longer than `age`, and returns how many.
std::int64_t forget_old_aliases(Database& database, const std::string& cdn, Duration age) {
  return query_without_flush(database, R"(
      DELETE FROM purge_queue WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM purge_queue
        WHERE consumer = (SELECT consumer FROM purge_cdns WHERE name = $1)
          AND priority = 2 AND logged_at < (SELECT trusted_now()) - $2::interval
        LIMIT 5000 FOR UPDATE SKIP LOCKED)))",
                             {cdn, age})
      .affected();
}

// Returns how many links it counted.
std::int64_t review_purge_backlogs(Database& database, const Cdns& cdns, Duration patience) {
  retire_absent_cdns(database, cdns);
  std::int64_t counted = 0;
  for (const Json& backlog : purge_backlogs(database)) {
    const std::string name = backlog["name"];
    const std::int64_t waiting = backlog["waiting"];
    const std::int64_t queued = waiting + backlog["finishing"].get<std::int64_t>();
    const std::int64_t age_ms = backlog["oldest_age_ms"];
    const bool retired = backlog["retired"];
    counted += queued;
    if (retired && forget_retired_cdn(database, name)) {
      if (queued > 0) report_loss(database, Loss::kCdnPurges, name, queued);
    } else if (Duration(age_ms) > patience) {
      const std::int64_t aliases = forget_old_aliases(database, name, patience);
      if (aliases > 0) report_loss(database, Loss::kAliasPurges, name, aliases);
    }
    // A retired CDN's gauges are 0, so that its alerts end.
    purge_backlog.set({name}, retired ? 0 : static_cast<double>(waiting));
    purge_oldest.set({name}, retired ? 0 : static_cast<double>(age_ms) / 1000);
    purge_bad_credentials.set({name}, !retired && backlog["failure"] == "credentials" ? 1 : 0);
  }
  return counted;
}

}  // namespace

std::vector<Json> purge_backlogs(Database& database) {
  // The log counts too, since nothing moves to the queue while the service is down.
  const Result rows = database.query(R"(
      SELECT name, cdn.kind, retired, queue.waiting + log.waiting, finishing,
             greatest(extract(epoch FROM now() - least(queue.oldest, log.oldest)) * 1000, 0)::bigint,
             failures, last_failure, last_error, succeeded_at,
             (SELECT held_until FROM leases WHERE name = consumer AND holder IS NULL AND is_held(leases))
      FROM purge_cdns cdn,
      LATERAL (SELECT count(*) FILTER (WHERE step = 1) AS waiting,
                      count(*) FILTER (WHERE step > 1) AS finishing, min(logged_at) AS oldest
               FROM purge_queue WHERE consumer = cdn.consumer) queue,
      LATERAL (SELECT count(*) AS waiting, min(change.logged_at) AS oldest
               FROM (SELECT * FROM link_changes WHERE seq > cdn.seq AND NOT retired
                     ORDER BY seq LIMIT 100000) change
               WHERE cdn_purges(cdn, change.kind::text, domain, code)) log
      ORDER BY name)");
  std::vector<Json> backlogs;
  for (const Row row : rows) {
    backlogs.push_back({{"name", row.text(0)},
                        {"kind", row.text(1)},
                        {"retired", row.boolean(2)},
                        {"waiting", row.integer(3)},
                        {"finishing", row.integer(4)},
                        {"oldest_age_ms", row.integer(5)},
                        {"failures", row.integer(6)},
                        {"failure", json_or_null(row.optional_text(7))},
                        {"error", json_or_null(row.optional_text(8))},
                        {"retry_at", json_or_null(row.optional_time(10))},
                        {"succeeded_at", json_or_null(row.optional_time(9))}});
  }
  return backlogs;
}

Job purge_backlog_job(const Settings& settings, Database& database, const Cdns& cdns) {
  export_loss_counters();
  const Duration patience = settings.duration("purge.forget_aliases_after");
  return {
      .name = "purge_backlog", .run = [&database, &cdns, patience](const std::stop_token& stop) {
        // Counting a huge backlog is slow, so it is then done less often.
        constexpr std::int64_t kLinksPerMsOfPause = 100;
        const Duration pause(review_purge_backlogs(database, cdns, patience) / kLinksPerMsOfPause);
        pause_for(std::min<Duration>(pause, std::chrono::seconds(15)), stop);
      }};
}

std::vector<CdnProgress> purge_progress(Database& database, const Cdns& configured,
                                        const std::string& domain,
                                        const std::vector<std::string>& codes, std::int64_t seq) {
  const Result rows = database.query(R"(
      SELECT name, kind, last_error,
             CASE WHEN seq < $3 THEN 'pending'
                  ELSE coalesce((SELECT (ARRAY['pending', 'purged', 'confirming'])[min(step)]
                                 FROM purge_queue WHERE consumer = cdn.consumer AND domain = $1
                                   AND code = ANY ($2::text[])), 'done') END
      FROM purge_cdns cdn WHERE proof AND NOT retired AND ($2::text[] = '{""}' OR cdn_purges(cdn, 'disable', $1, ''))
      ORDER BY name)",
                                     {domain, codes, seq});
  std::vector<CdnProgress> progress;
  for (const Row row : rows) {
    progress.push_back({.name = std::string(row.text(0)),
                        .kind = std::string(row.text(1)),
                        .state = std::string(row.text(3)),
                        .error = std::string(row.text(2))});
  }
  // A CDN is in the database only once a worker has started for it.
  for (const Cdn& cdn : configured.all) {
    const bool serves = codes.front().empty() || cdn.domains.empty() ||
                        std::ranges::count(cdn.domains, domain) != 0;
    if (cdn.proof && serves && std::ranges::count(progress, cdn.name, &CdnProgress::name) == 0) {
      progress.push_back({cdn.name, std::string(cdn.vendor->kind), "pending"});
    }
  }
  return progress;
}

bool has_purger(Database& database, const Cdns& configured) {
  return std::ranges::any_of(configured.all, &Cdn::proof) ||
         !database.query("SELECT FROM purge_cdns WHERE proof AND NOT retired").empty();
}

Json cdn_progress_json(const CdnProgress& cdn) {
  return {{"name", cdn.name},
          {"kind", cdn.kind},
          {"state", cdn.state},
          {"error", cdn.state == "done" || cdn.error.empty() ? Json() : Json(cdn.error)}};
}

}  // namespace edgelink
