#include "create-service/clicks/click_jobs.hpp"

#include <fmt/format.h>

#include <string>

#include "create-service/base/stop.hpp"
#include "create-service/clicks/counting.hpp"

namespace edgelink {
namespace {

constexpr std::int64_t kRowsPerPrune = 20'000;
constexpr std::int64_t kBatchIdsKeptMs = 24 * 3'600'000;
// A writer's position must outlast the week for which a cut-off edge may hold its batches.
constexpr std::chrono::days kWritersKept{9};

// A ctid is the quickest way back to a row, but each shard of a distributed table has its own.
struct PrunedTable {
  std::string_view name;
  std::string_view column;
  std::string_view row_key = "ctid";
};

// Deleted rows slow down a scan that meets them, so each transaction starts where the last ended.
void prune_before(Database& database, const PrunedTable& table, const Param& horizon,
                  std::string from, const std::stop_token& stop) {
  const std::string sql = fmt::format(R"(
      WITH deleted AS (
          DELETE FROM {0} WHERE ({2}) IN (
              SELECT {2} FROM {0} WHERE {1} >= $1 AND {1} < $2 ORDER BY {1} LIMIT $3)
          RETURNING {1})
      SELECT count(*), max({1}) FROM deleted)",
                                      table.name, table.column, table.row_key);
  do {
    ClickTransaction transaction(database);
    const Result deleted = transaction.connection.query(sql, {from, horizon, kRowsPerPrune});
    transaction.commit();
    if (deleted[0].integer(0) < kRowsPerPrune) return;
    from = deleted[0].text(1);
  } while (pause_for(Duration(50), stop));
}

// Returns the time before which ids may go. It is a day before as_of, and not before now, so that a
// backlog of any age can still be counted.
std::int64_t retire_batch_ids(Database& database) {
  const Result retired = database.query(
      "UPDATE click_progress SET ids_pruned_before_ms = greatest(ids_pruned_before_ms, "
      "least(complete_through_ms, extract(epoch FROM trusted_now()) * 1000) - $1) "
      "RETURNING ids_pruned_before_ms",
      {kBatchIdsKeptMs});
  return retired[0].integer(0);
}

// Once a hit is forgotten, a repeat of it would look new. So no hit as old as it may count again.
void retire_log_hits(Database& database, Time imported_before) {
  // OFFSET keeps the planner from finding the maximum by walking through every newer row.
  database.query(R"(
      UPDATE click_progress SET log_hits_pruned_before = greatest(log_hits_pruned_before, (
          SELECT max(unix_time) + 1
          FROM (SELECT unix_time FROM click_log_hits WHERE imported_at < $1 OFFSET 0) AS retired)))",
                 {imported_before});
}

}  // namespace

Time oldest_click_minute(const Settings& settings, Time now) {
  return std::chrono::floor<std::chrono::minutes>(now - settings.duration("clicks.keep_minutes"));
}

Time oldest_click_day(const Settings& settings, Time now) {
  return std::chrono::floor<std::chrono::days>(now - settings.duration("clicks.keep_days"));
}

void prune_clicks(const Settings& settings, Database& database, const std::stop_token& stop) {
  const Time now = database.query("SELECT trusted_now()")[0].time(0);
  // The first hour that reaches the oldest minute.
  const Time hour = oldest_click_minute(settings, now) - std::chrono::minutes(59);
  const Time day = oldest_click_day(settings, now);
  const auto prune = [&](const PrunedTable& table, Time horizon) {
    prune_before(database, table, horizon, "-infinity", stop);
  };
  prune({"click_link_hours", "hour", "hour, domain, code"}, hour);
  prune({"click_group_hours", "hour"}, hour);
  prune({"click_link_days", "day", "day, domain, code"}, day);
  prune({"click_group_days", "day"}, day);
  prune({"click_sequences", "seen_at"}, now - kWritersKept);
  prune_before(database, {"click_batches", "sealed_ms"}, retire_batch_ids(database), "0", stop);
  const Time imported_before = now - settings.duration("clicks.keep_log_hits");
  retire_log_hits(database, imported_before);
  prune({"click_log_hits", "imported_at"}, imported_before);
}

}  // namespace edgelink
