#include "create-service/base/feature.hpp"

#include <algorithm>

#include "create-service/api/routes/purge_routes.hpp"
#include "create-service/purge/backlog.hpp"
#include "create-service/purge/cdns.hpp"
#include "create-service/purge/edges.hpp"
#include "create-service/purge/purge_metrics.hpp"
#include "create-service/purge/purge_worker.hpp"
#include "create-service/purge/record_writer.hpp"
#include "create-service/store/redis_store.hpp"
#include "tools/commands/purge_commands.hpp"

namespace edgelink {
namespace {

std::vector<Setting> purge_settings() {
  constexpr std::int64_t kHourMs = 3'600'000;
  return {{.name = "redis_ttl",
           .type = SettingType::kDuration,
           .fallback = "24h",
           .help = "How long Redis keeps a record that the service wrote, less up to 10%.",
           .min = 1000,
           .max = 6 * 24 * kHourMs},
          {.name = "forget_edges_after",
           .type = SettingType::kDuration,
           .fallback = "1h",
           .help = "How long a silent edge stays listed, and keeps takedowns from completing.",
           .min = 10'000},
          {.name = "purge.webhook", .help = "A URL to post purges to.", .secret = true},
          {.name = "purge.webhook_secret", .help = "The key that signs them.", .secret = true},
          {.name = "purge.delay",
           .type = SettingType::kDuration,
           .fallback = "300ms",
           .help = "From a change to its first purge. Edges must have applied it by then.",
           .max = kHourMs},
          {.name = "purge.repeat_delay",
           .type = SettingType::kDuration,
           .fallback = "6s",
           .help = "From the first purge to the second, which covers edges that lag by up to 5 s.",
           .max = kHourMs},
          {.name = "purge.forget_aliases_after",
           .type = SettingType::kDuration,
           .fallback = "1h",
           .help = "How long a new alias may await its purge. Keep it above the edges' "
                   "`edgelink_negative_s_maxage`.",
           .min = 10'000},
          {.name = "purge.timeout",
           .type = SettingType::kDuration,
           .fallback = "10s",
           .help = "How long one call to a CDN may take.",
           .min = 100,
           .max = kHourMs},
          cdn_setting()};
}

void purge_until_stopped(Service& service, const std::stop_token& stop) {
  std::vector<std::jthread> workers = start_purge_workers(service);
  while (pause_for(std::chrono::hours(1), stop)) {
  }
  for (std::jthread& worker : workers) {
    worker.request_stop();  // All at once, before any is joined.
  }
}

// Counting a huge backlog is slow, and is then done less often.
void review_backlogs_gently(Service& service, const std::stop_token& stop) {
  constexpr std::int64_t kLinksPerMsOfPause = 100;
  const Duration pause(review_purge_backlogs(service) / kLinksPerMsOfPause);
  pause_for(std::min<Duration>(pause, std::chrono::seconds(15)), stop);
}

void check_purge_settings(Service& service) {
  configured_redis(service);
  service.get<Cdns>();
}

}  // namespace

Feature purge_feature() {
  return {
      .settings = purge_settings(),
      .commands = {disable_command(), purge_command()},
      .metrics = {&redis_records_written, &redis_records_lag, &log_gaps, &purge_backlog,
                  &purge_oldest, &purge_bad_credentials, &purged_tags, &purge_failures,
                  &known_edges},
      .routes = purge_routes(),
      .jobs = {{.name = "redis_records", .run = write_changed_records},
               {.name = "purge", .run = purge_until_stopped},
               {.name = "purge_backlog", .run = review_backlogs_gently},
               // Out of step with the heartbeats, so that some reading closely follows one.
               {.name = "edges",
                .interval = Duration(730),
                .run = [](Service& service, auto&) { review_edges(service); }}},
      .check_settings = check_purge_settings,
  };
}

}  // namespace edgelink
