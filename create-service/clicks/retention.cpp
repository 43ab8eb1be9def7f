#include "create-service/clicks/retention.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <string>
#include <vector>

#include "create-service/base/stop.hpp"
#include "create-service/clicks/click_shards.hpp"
#include "create-service/links/find/link_clicks.hpp"

namespace edgelink {
namespace {

constexpr std::int64_t kRowsPerPrune = 20'000;
constexpr std::int64_t kBatchIdsKeptMs = 24 * 3'600'000;
// A worker that comes back after longer than this has all its earlier clicks reported as lost.
constexpr std::chrono::days kWritersKept{7};

// A ctid is the quickest way back to a row, but each shard of a distributed table has its own.
struct PrunedTable {
  std::string_view name;
  std::string_view column;
  std::string_view row_key = "ctid";
};

// In short transactions, each of which starts where the last ended and not among its dead rows.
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
    Connection connection = database.connection();
    ClickTransaction transaction(connection);
    if (!transaction.try_lock(ClickTransaction::kPruning, 0)) return;
    const Result deleted = connection.query(sql, {from, horizon, kRowsPerPrune});
    transaction.commit();
    if (deleted[0].integer(0) < kRowsPerPrune) return;
    from = deleted[0].text(1);
  } while (pause_for(Duration(50), stop));
}

// Measured from how far the counts are complete, so a backlog of any age can still be counted.
std::int64_t retire_batch_ids(Database& database) {
  const Result retired = database.query(
      "UPDATE click_progress SET ids_pruned_before_ms = greatest(ids_pruned_before_ms, "
      "least(complete_through_ms, extract(epoch FROM trusted_now()) * 1000) - $1) "
      "RETURNING ids_pruned_before_ms",
      {kBatchIdsKeptMs});
  return retired[0].integer(0);
}

// Hits from the time that the forgotten ones cover can no longer be told from new ones.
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

void forget_erased_tags(Database& database, const std::stop_token& /*stop*/) {
  if (database.query("SELECT FROM click_erased_tags LIMIT 1").empty()) return;
  Connection connection = database.connection();
  ClickTransaction transaction(connection);
  std::vector<std::string> groups[3];
  // On Citus an entry can show before its erasure does. The link would then keep its own tags
  // alive.
  std::vector<std::string> entries;
  for (const Row link : connection.query(
           "SELECT domain, code, array_agg(id) FROM click_erased_tags GROUP BY domain, code")) {
    if (!is_erased(connection, {link.text(0), link.text(1)})) continue;
    std::ranges::copy(link.text_list(2), std::back_inserter(entries));
  }
  for (const Row group : connection.query("WITH taken AS (DELETE FROM click_erased_tags WHERE id = "
                                          "ANY ($1::bigint[]) RETURNING *) "
                                          "SELECT DISTINCT tag, owner, domain FROM taken",
                                          {entries})) {
    if (a_link_has_tag(connection, group.text(0), group.text(1), group.text(2))) continue;
    for (int column = 0; column < 3; ++column) {
      groups[column].emplace_back(group.text(column));
    }
  }
  // A transaction that read such a tag before the erasure may still be adding to its sums.
  transaction.lock(ClickTransaction::kCounting, kOlderShard);
  transaction.lock_all_counting();
  drop_changed_tags(connection);
  // Keys start with the period, so the statement steps from each to the next.
  const auto delete_from = [&](std::string_view table, std::string_view column) {
    connection.query(fmt::format(R"(
        DELETE FROM {0} WHERE tag = ANY ($1::text[])
          AND (tag, owner, domain) IN (SELECT * FROM unnest($1::text[], $2::text[], $3::text[]))
          AND {1} = ANY (ARRAY(
            WITH RECURSIVE period AS (
                SELECT min({1}) AS start FROM {0}
                UNION ALL
                SELECT (SELECT min({1}) FROM {0} WHERE {1} > start) FROM period WHERE start IS NOT NULL)
            SELECT start FROM period)))",
                                 table, column),
                     {groups[0], groups[1], groups[2]});
  };
  delete_from("click_group_days", "day");
  delete_from("click_group_hours", "hour");
  transaction.commit();
}

void prune_clicks(const Settings& settings, Database& database, const std::stop_token& stop) {
  const Time now = database.query("SELECT trusted_now()")[0].time(0);
  const Time minute = oldest_click_minute(settings, now);
  const Time hour = minute - std::chrono::minutes(59);  // the first that reaches `minute`
  const Time day = oldest_click_day(settings, now);
  const auto prune = [&](const PrunedTable& table, Time horizon) {
    prune_before(database, table, horizon, "-infinity", stop);
  };
  prune({"click_minutes", "minute", "minute, domain, code"}, minute);
  prune({"click_link_hours", "hour", "hour, domain, code"}, hour);
  prune({"click_group_hours", "hour"}, hour);
  prune({"click_days", "day", "day, domain, code"}, day);
  prune({"click_link_days", "day", "day, domain, code"}, day);
  prune({"click_group_days", "day"}, day);
  prune({"click_sequences", "seen_at"}, now - kWritersKept);
  prune_before(database, {"click_batches", "sealed_ms"}, retire_batch_ids(database), "0", stop);
  const Time imported_before = now - settings.duration("clicks.keep_log_hits");
  retire_log_hits(database, imported_before);
  prune({"click_log_hits", "imported_at"}, imported_before);
}

}  // namespace edgelink
