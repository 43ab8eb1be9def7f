#include "create-service/clicks/click_jobs.hpp"

#include <algorithm>
#include <chrono>
#include <ranges>
#include <set>
#include <stdexcept>
#include <vector>

#include "common/text.hpp"
#include "create-service/base/log.hpp"
#include "create-service/base/stop.hpp"
#include "create-service/clicks/click_journal.hpp"
#include "create-service/clicks/click_metrics.hpp"
#include "create-service/clicks/click_outbox.hpp"
#include "create-service/clicks/click_stream.hpp"
#include "create-service/clicks/counting.hpp"
#include "create-service/postgres/lease.hpp"

namespace edgelink {
namespace {

// A round, with its rest, lasts a millisecond for each 2 rows that it had. So above 2,000 rows a
// second each round is longer than the last, up to kLongestClickRound.
constexpr std::int64_t kRowsPerRoundMs = 2;
constexpr std::int64_t kMaxClockLeadMs = 24 * 3'600'000;
constexpr int kMaxBatchesSetAside = 1000;
constexpr Duration kRoundLease{3000};
// How soon an instance notices that a round is due.
constexpr Duration kLookForRound{200};

// These times only move forward, so one that was set while the clock was far ahead would stop all
// counting until that date. Moving log_hits_pruned_before back could count a logged hit twice, so
// that waits until the clock is trusted again.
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

// Any one clock may be behind. So an edge's is taken for wrong only if it is far ahead of all three
// others: this machine's, PostgreSQL's, and that of Redis, with which an entry's id starts.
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

// An edge that was cut off sends batches for up to a week, but their ids are kept for a day. Its
// writer's position, which is kept for longer, still shows whether such a batch is new.
bool is_new_late_batch(Connection& connection, const ClickBatchId& id,
                       std::int64_t ids_pruned_before_ms) {
  constexpr Duration kLatest = std::chrono::days(7);
  const char* sql = "SELECT coalesce(max(sequence), 0) FROM click_sequences WHERE writer = $1";
  return id.sealed_ms > ids_pruned_before_ms - kLatest.count() &&
         id.sequence > connection.query(sql, {id.writer})[0].integer(0);
}

std::vector<ArrivedBatch> decode_entries(Connection& connection, const StreamHead& head,
                                         const ClickTransaction::Progress& progress) {
  std::vector<ArrivedBatch> batches;
  for (const StreamEntry& entry : head.entries) {
    try {
      ClickBatch batch = decode_click_batch(entry.batch);
      if (batch.id.sealed_ms < progress.ids_pruned_before_ms &&
          !is_new_late_batch(connection, batch.id, progress.ids_pruned_before_ms)) {
        throw std::invalid_argument("it is too old to tell whether it has been counted");
      }
      redate_future_rows(batch, entry.id, progress.database_time_ms);
      batches.push_back({std::move(batch), entry.clicks_before});
    } catch (const std::invalid_argument& fault) {
      set_aside(connection, entry, fault.what());
    }
  }
  return batches;
}

// Records the batches' ids, and returns those that had not been recorded.
std::set<ClickBatchId> claim_ids(Connection& connection, const std::vector<ArrivedBatch>& batches) {
  if (batches.empty()) return {};
  const auto ids = batches | std::views::transform(&ArrivedBatch::id);
  std::set<ClickBatchId> claimed;
  for (const Row row : connection.query(
           "INSERT INTO click_batches SELECT * FROM unnest($1::bigint[], $2::bigint[], "
           "$3::bigint[]) ON CONFLICT DO NOTHING RETURNING sealed_ms, writer, sequence",
           {array_of(ids, &ClickBatchId::sealed_ms), array_of(ids, &ClickBatchId::writer),
            array_of(ids, &ClickBatchId::sequence)})) {
    claimed.insert({row.integer(0), row.integer(1), row.integer(2)});
  }
  return claimed;
}

class Intake {
 public:
  Intake(const Settings& settings, Database& database, Redis& redis)
      : database_(database),
        redis_(redis),
        lease_(database, "click_round", kRoundLease),
        interval_(settings.duration("clicks.interval")),
        publishes_(publishes_clicks(settings)) {}

  void operator()(const std::stop_token& stop) {
    publish_coverage();
    if (!lease_.take()) {
      pause_for(std::min(interval_, kLookForRound), stop);
      return;
    }
    try {
      const auto started = std::chrono::steady_clock::now();
      const StreamHead head(redis_);  // Redis may be slow, so no lock is held while it is used
      const Duration rest = count_round(head, started);
      head.remove(redis_);
      lease_.release(rest);
    } catch (...) {
      lease_.release();  // another instance may reach Redis
      throw;
    }
  }

 private:
  // Returns how long to rest.
  Duration count_round(const StreamHead& head, std::chrono::steady_clock::time_point started) {
    ClickTransaction transaction(database_);
    Connection& connection = transaction.connection;
    connection.query(kRewindFutureWatermarks, {unix_ms(current_time()), kSilentWriterWaitMs});
    const ClickTransaction::Progress progress = transaction.lock_progress();
    const std::vector<ArrivedBatch> batches = decode_entries(connection, head, progress);
    std::set<ClickBatchId> claimed = claim_ids(connection, batches);
    const std::size_t new_batches = claimed.size();
    DecodedClicks clicks;
    std::vector<ClickRow>& rows = clicks.rows;
    // What had left Redis, and was not yet counted, when the schema was migrated.
    for (const Row chunk : connection.query("DELETE FROM click_backlog RETURNING rows")) {
      clicks.add(chunk.bytes(0));
    }
    for (const ClickBatch& batch : batches) {
      if (claimed.erase(batch.id) > 0)
        rows.insert(rows.end(), batch.rows.begin(), batch.rows.end());
    }
    const AddedClicks added = count_clicks(
        connection, rows, {.after_ms = progress.complete_through_ms, .publishes = publishes_});
    const StreamLoss loss = head.record_losses(connection, batches);

    const auto work = std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - started);
    const Duration for_rows(std::ssize(rows) / kRowsPerRoundMs);
    const Duration round = std::clamp(for_rows, interval_, kLongestClickRound);
    const Duration rest = head.is_whole_stream ? std::max(round - work, Duration()) : Duration();
    const std::int64_t sent_through_ms = head.record_reports(connection, work + rest);
    connection.query(
        "UPDATE click_progress SET complete_through_ms = $1 WHERE complete_through_ms < $1",
        {head.is_whole_stream ? sent_through_ms : 0});
    advance_journal(connection, for_rows >= kLongestClickRound ? std::ssize(rows) : 0);
    transaction.commit();

    clicks_counted.add({"click"}, added.clicks);
    clicks_counted.add({"bot"}, added.bots);
    clicks_counted.add({"unknown_link"}, added.for_unknown_links);
    click_batches.add({"counted"}, new_batches);
    click_batches.add({"duplicate"}, batches.size() - new_batches);
    click_batches.add({"set_aside"}, head.entries.size() - batches.size());
    click_batches.add({"missing"}, loss.batches);
    if (loss.clicks > 0) {
      log_error("clicks were lost in Redis", {{"clicks", loss.clicks}, {"batches", loss.batches}});
    }
    return rest;
  }

  void publish_coverage() {
    const auto publish_lag = [this] {
      const std::int64_t lag_ms = unix_ms(current_time()) - counted_through_ms_;
      click_lag.set(static_cast<double>(std::max<std::int64_t>(lag_ms, 0)) / 1000);
    };
    publish_lag();  // first too, so that it goes on growing while PostgreSQL is down
    const Result state = database_.query(
        "SELECT complete_through_ms, clicks FROM click_progress, click_losses "
        "WHERE place = 'redis'");
    if (state[0].integer(0) > 0) counted_through_ms_ = state[0].integer(0);
    publish_lag();
    clicks_lost.set_total({"redis"}, state[0].integer(1));
  }

  Database& database_;
  Redis& redis_;
  Lease lease_;
  Duration interval_;
  bool publishes_;
  std::int64_t counted_through_ms_ = unix_ms(current_time());
};

}  // namespace

Job click_intake_job(const Settings& settings, Database& database, Redis& redis) {
  return {.name = "click_aggregator",
          .interval = Duration(1),
          .run = Intake(settings, database, redis)};
}

}  // namespace edgelink
