#include "create-service/runtime/feature.hpp"

#include "create-service/purge/purge_metrics.hpp"
#include "create-service/purge/record_writer.hpp"
#include "create-service/store/redis_store.hpp"

namespace edgelink {

Feature purge_feature() {
  return {
      .settings = {{.name = "redis_ttl",
                    .type = SettingType::kDuration,
                    .fallback = "24h",
                    .help = "How long Redis keeps a record that the service wrote, less up to 10%.",
                    .min = 1000,
                    .max = Duration(std::chrono::days(6)).count()}},
      .metrics = {&redis_records_written, &redis_records_lag, &log_gaps},
      .jobs = {{.name = "redis_records", .run = write_changed_records}},
      .check_settings = configured_redis,
  };
}

}  // namespace edgelink
