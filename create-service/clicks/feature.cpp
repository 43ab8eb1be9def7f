#include "create-service/base/feature.hpp"

#include "create-service/api/routes/stats_routes.hpp"
#include "create-service/clicks/aggregator.hpp"
#include "create-service/clicks/click_commands.hpp"
#include "create-service/clicks/click_metrics.hpp"
#include "create-service/clicks/retention.hpp"

namespace edgelink {

Feature clicks_feature() {
  Feature feature{
      .settings = click_retention_settings(),
      .commands = {stats_command(), clicks_import_command(), warm_command()},
      .metrics = {&clicks_counted, &click_batches, &click_lag},
      .routes = stats_routes(),
      .jobs = {
          {.name = "click_aggregator", .interval = Duration(1), .run = aggregate_clicks},
          {.name = "click_retention", .interval = std::chrono::minutes(5), .run = prune_clicks}}};
  feature.settings.push_back(click_interval_setting());
  feature.settings.push_back(
      {.name = "clicks.bots",
       .type = SettingType::kTextList,
       .help = "More User-Agent substrings that mark a bot in CDN logs. Give the same ones as to "
               "`edgelink_bot`."});
  return feature;
}

}  // namespace edgelink
