#include "create-service/clicks/click_intake.hpp"

#include <algorithm>
#include <chrono>
#include <set>
#include <stdexcept>
#include <vector>

#include "common/text.hpp"
#include "create-service/base/log.hpp"
#include "create-service/clicks/click_losses.hpp"
#include "create-service/clicks/click_metrics.hpp"
#include "create-service/clicks/click_stream.hpp"
#include "create-service/clicks/counting.hpp"
#include "create-service/clicks/edge_writers.hpp"

namespace edgelink {
namespace {

// From 2,000 rows a second, each round thus brings enough for a longer one, up to the longest.
constexpr std::int64_t kRowsPerRoundMs = 2;
// A round of this many rows or more makes one bucket of the journal due. A smaller round leaves
// time to merge more, and so makes several due.
constexpr std::int64_t kRowsOfFullRound = 50'000;
constexpr std::int64_t kMaxClockLeadMs = 24 * 3'600'000;
constexpr int kMaxBatchesSetAside = 1000;
// 32 MiB at most. While counting is this far behind, the rest waits in the stream.
constexpr int kMaxQueuedPieces = 512;

// Redis may be slow, so no lock is held while it is read. This only keeps other instances from
// reading the same entries for nothing. A time further off than any round was set before the clock
// was put back.
constexpr const char* kClaimRound = R"(
    UPDATE click_progress SET next_round_at = clock_timestamp() + interval '1s'
    WHERE next_round_at NOT BETWEEN clock_timestamp() AND clock_timestamp() + $1::interval
      AND (SELECT count(*) FROM click_queue) < $2)";

// Each of these only moves forward, so one that a clock set in the future would stay there. But the
// clock may be the one that is wrong now. Hits in CDN logs can wait until that is known, and so are
// never counted twice.
constexpr const char* kRewindFutureWatermarks = R"(
    UPDATE click_progress
    SET complete_through_ms = least(complete_through_ms, now_ms - $2::bigint),
        ids_pruned_before_ms = least(ids_pruned_before_ms, now_ms - $2::bigint),
        log_hits_pruned_before = least(log_hits_pruned_before, trusted_ms / 1000),
        logs_through = CASE WHEN logs_through > now() THEN now() ELSE logs_through END
    FROM greatest($1::bigint, (extract(epoch FROM now()) * 1000)::bigint) AS now_ms,
         LATERAL (SELECT CASE WHEN NOT EXISTS (
                      SELECT FROM clock_watch
                      WHERE jumped_at IS NOT NULL OR believed_at > now() + interval '1m')
                  THEN now_ms END AS trusted_ms) AS trusted
    WHERE greatest(complete_through_ms, ids_pruned_before_ms + $2::bigint) > now_ms
       OR log_hits_pruned_before * 1000 > trusted_ms OR logs_through > now() + interval '1 day')";

constexpr const char* kFinishRound = R"(
    UPDATE click_progress
    SET complete_through_ms = greatest(complete_through_ms, $1), rounds = rounds + $4,
        next_round_at = clock_timestamp() + $2::interval,
        busy_until = CASE WHEN $3 THEN clock_timestamp() + interval '10s' ELSE '-infinity' END)";

struct DecodedBatches {
  std::vector<ClickBatch> batches;
  std::vector<ArrivedBatch> arrivals;
};

void set_aside(Connection& connection, const StreamEntry& entry, const char* reason) {
  log_warning("click batch set aside", {{"entry", entry.id}, {"reason", reason}});
  connection.batch(
      {{"INSERT INTO click_batches_set_aside (entry_id, reason, batch) VALUES ($1, $2, $3) "
        "ON CONFLICT DO NOTHING",
        {entry.id, reason, Bytes{std::string_view(entry.batch).substr(0, kMaxClickBatchBytes)}}},
       {"DELETE FROM click_batches_set_aside WHERE entry_id IN (SELECT entry_id "
        "FROM click_batches_set_aside ORDER BY set_aside_at DESC, entry_id DESC OFFSET $1)",
        {kMaxBatchesSetAside}}});
}

// Any one clock may be behind, so an edge's is wrong only if it is far ahead of all three others:
// this machine's, PostgreSQL's, and that of Redis, with which an entry's id starts.
void redate_future_rows(ClickBatch& batch, std::string_view entry_id,
                        std::int64_t database_time_ms) {
  const std::int64_t now_ms =
      std::max({unix_ms(current_time()), database_time_ms,
                parse_number<std::int64_t>(take_until(entry_id, '-')).value_or(0)});
  std::int64_t clicks = 0;
  for (ClickRow& row : batch.rows) {
    if (std::int64_t{row.minute} * 60'000 - kMaxClockLeadMs <= now_ms) continue;
    row.minute = static_cast<std::uint32_t>(now_ms / 60'000);
    clicks += row.count;
  }
  if (clicks > 0) log_warning("clicks dated over a day ahead were dated now", {{"clicks", clicks}});
}

DecodedBatches decode_entries(Connection& connection, const StreamHead& head,
                              const ClickTransaction::Progress& progress) {
  DecodedBatches decoded;
  for (const StreamEntry& entry : head.entries) {
    try {
      ClickBatch batch = decode_click_batch(entry.batch);
      if (batch.id.sealed_ms < progress.ids_pruned_before_ms) {
        throw std::invalid_argument("it is too old to tell whether it has been counted");
      }
      redate_future_rows(batch, entry.id, progress.database_time_ms);
      ArrivedBatch arrival{batch.id, 0, entry.clicks_before};
      for (const ClickRow& row : batch.rows) {
        arrival.clicks += row.count;
      }
      decoded.arrivals.push_back(arrival);
      decoded.batches.push_back(std::move(batch));
    } catch (const std::invalid_argument& fault) {
      set_aside(connection, entry, fault.what());
    }
  }
  return decoded;
}

// Records the batches' ids, and returns those that had not been recorded.
std::set<ClickBatchId> claim_ids(Connection& connection, const std::vector<ClickBatch>& batches) {
  if (batches.empty()) return {};
  std::vector<std::int64_t> times;
  std::vector<std::int64_t> writers;
  std::vector<std::int64_t> sequences;
  for (const ClickBatch& batch : batches) {
    times.push_back(batch.id.sealed_ms);
    writers.push_back(batch.id.writer);
    sequences.push_back(batch.id.sequence);
  }
  std::set<ClickBatchId> claimed;
  for (const Row row : connection.query(
           "INSERT INTO click_batches SELECT * FROM unnest($1::bigint[], $2::bigint[], "
           "$3::bigint[]) ON CONFLICT DO NOTHING RETURNING sealed_ms, writer, sequence",
           {times, writers, sequences})) {
    claimed.insert({row.integer(0), row.integer(1), row.integer(2)});
  }
  return claimed;
}

void store_round(Database& database, const EdgeWriters& writers, const StreamHead& head,
                 Duration interval, std::chrono::steady_clock::time_point started) {
  Connection connection = database.connection();
  ClickTransaction transaction(connection);
  connection.query(kRewindFutureWatermarks, {unix_ms(current_time()), kOldestHeldClickMs});
  const ClickTransaction::Progress progress = transaction.lock_progress();
  const auto [batches, arrivals] = decode_entries(connection, head, progress);
  std::set<ClickBatchId> claimed = claim_ids(connection, batches);
  const std::size_t new_batches = claimed.size();
  std::vector<ClickRow> rows;
  for (const ClickBatch& batch : batches) {
    if (claimed.erase(batch.id) > 0) rows.insert(rows.end(), batch.rows.begin(), batch.rows.end());
  }
  queue_clicks(connection, rows, progress.complete_through_ms);
  const StreamLoss loss = account_for_batches(
      connection, arrivals, head.is_whole_stream ? writers.totals() : std::vector<WriterTotal>());

  const auto work = std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - started);
  const Duration for_rows(std::ssize(rows) / kRowsPerRoundMs);
  const Duration round = std::clamp(for_rows, interval, kLongestClickRound);
  const Duration rest = head.is_whole_stream ? std::max(round - work, Duration()) : Duration();
  const std::int64_t sent_through_ms = writers.record(connection, work + rest);
  const bool is_busy = for_rows >= kLongestClickRound;
  const std::int64_t buckets_due = is_busy ? kRowsOfFullRound / std::ssize(rows) : 1;
  connection.query(kFinishRound, {head.is_whole_stream ? sent_through_ms : 0, rest, is_busy,
                                  std::max<std::int64_t>(buckets_due, 1)});
  transaction.commit();

  click_batches.add({"counted"}, new_batches);
  click_batches.add({"duplicate"}, batches.size() - new_batches);
  click_batches.add({"set_aside"}, head.entries.size() - batches.size());
  click_batches.add({"missing"}, loss.batches);
  if (loss.clicks > 0) {
    log_error("clicks were lost in Redis", {{"clicks", loss.clicks}, {"batches", loss.batches}});
  }
}

}  // namespace

bool take_in_clicks(Database& database, Redis& redis, Duration interval) {
  if (database.query(kClaimRound, {kLongestClickRound, kMaxQueuedPieces}).affected() == 0) {
    return false;
  }
  const auto started = std::chrono::steady_clock::now();
  const EdgeWriters writers(redis);
  const StreamHead head(redis);
  store_round(database, writers, head, interval, started);
  head.remove(redis);
  if (head.is_whole_stream) writers.forget_departed(redis);
  return !head.is_whole_stream;
}

}  // namespace edgelink
