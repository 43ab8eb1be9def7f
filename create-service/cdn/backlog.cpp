#include "create-service/cdn/backlog.hpp"

#include "create-service/base/json.hpp"
#include "create-service/base/log.hpp"
#include "create-service/base/stop.hpp"
#include "create-service/cdn/cdns.hpp"
#include "create-service/cdn/purge_metrics.hpp"
#include "create-service/postgres/losses.hpp"

namespace edgelink {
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
  std::vector<std::string> in_use;
  in_use.reserve(cdns.all.size());
  for (const Cdn& cdn : cdns.all) {
    in_use.push_back(cdn.name);
  }
  for (const std::string& name : retire_absent_cdns(database, in_use)) {
    log_warning("no instance purges this CDN any more", {{"cdn", name}});
  }
  std::int64_t counted = 0;
  for (PurgeBacklog& backlog : purge_backlogs(database)) {
    const std::int64_t queued = backlog.waiting + backlog.finishing;
    counted += queued;
    if (backlog.retired && forget_retired_cdn(database, backlog.name)) {
      if (queued > 0) report_loss(database, Loss::kCdnPurges, backlog.name, queued);
    } else if (backlog.oldest_age > patience) {
      // An alias is purged only for the 404 that the CDN may hold, which has lapsed by now.
      const std::int64_t aliases = forget_old_aliases(database, backlog.name, patience);
      if (aliases > 0) report_loss(database, Loss::kAliasPurges, backlog.name, aliases);
    }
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

}  // namespace edgelink
