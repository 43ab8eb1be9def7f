#include "create-service/links/cleanup.hpp"

#include <algorithm>
#include <string_view>

#include "create-service/base/stop.hpp"
#include "create-service/links/create/idempotency_keys.hpp"
#include "create-service/links/link_metrics.hpp"
#include "create-service/links/link_table.hpp"

namespace edgelink {
namespace {

constexpr std::int64_t kCleanupBatchRows = 1000;
constexpr Duration kPauseBetweenBatches{20};
constexpr Duration kIdleCheckInterval{2000};

// One short transaction of each kind, so that a backlog of one does not hold up the others. Returns
// whether any kind has more.
bool clean_up_a_batch(const Settings& settings, Database& database) {
  const auto count = [](std::string_view kind, std::int64_t rows) {
    cleaned_rows.add({kind}, rows);
    return rows;
  };
  return std::max(
             {count("target", drop_expired_targets(database, kCleanupBatchRows,
                                                   settings.duration("cleanup.keep_expired"))),
              count("idempotency_key", drop_lapsed_idempotency_keys(database, kCleanupBatchRows)),
              count("change", prune_log(database, kCleanupBatchRows,
                                        settings.duration("cleanup.keep_log")))}) ==
         kCleanupBatchRows;
}

}  // namespace

std::vector<Job> cleanup_jobs(const Settings& settings, Database& database) {
  const auto clean_up = [&](const std::stop_token& stop) {
    const Duration interval = settings.duration("cleanup.interval");
    while (
        pause_for(clean_up_a_batch(settings, database) ? kPauseBetweenBatches : interval, stop)) {
    }
  };
  const auto tick = [&](const std::stop_token& stop) {
    log_tick(database, false);
    while (pause_for(kIdleCheckInterval, stop)) {
      log_tick(database, true);
    }
  };
  return {{.name = "cleanup", .interval = Duration(5000), .run = clean_up},
          {.name = "log_tick", .run = tick}};
}

}  // namespace edgelink
