#include "create-service/clicks/aggregator.hpp"

#include <algorithm>
#include <set>

#include "common/redis_keys.hpp"
#include "create-service/base/log.hpp"
#include "create-service/base/stop.hpp"
#include "create-service/clicks/click_metrics.hpp"
#include "create-service/clicks/click_store.hpp"
#include "create-service/clicks/edge_writers.hpp"

namespace edgelink {
namespace {

constexpr int kRoundPerWork = 12;

constexpr std::size_t kStreamPageEntries = 50;
constexpr std::size_t kMaxRoundEntries = 20'000;
constexpr std::size_t kMaxRoundBytes = 8 << 20;
constexpr Redis::Timeout kStreamTimeout{10'000};
constexpr std::int64_t kMaxClockLeadMs = 24 * 3'600'000;
constexpr int kMaxBatchesSetAside = 1000;

// As this instance last saw it, so that the lag goes on growing while a backend is down.
struct KnownCompleteness {
  void update(std::int64_t complete_through_ms) {
    if (complete_through_ms > 0) through_ms = complete_through_ms;
    publish();
  }
  void publish() const {
    click_lag.set(static_cast<double>(unix_ms(current_time()) - through_ms) / 1000);
  }

  std::int64_t through_ms = unix_ms(current_time());
};

struct StreamEntry {
  std::string id;
  std::string batch;
};

struct StreamHead {
  std::vector<StreamEntry> entries;
  bool is_whole_stream = false;
};

// Counted entries are deleted, so what is left to count always starts at the beginning.
StreamHead read_stream_head(Redis& redis) {
  StreamHead head;
  std::size_t bytes = 0;
  while (!head.is_whole_stream && bytes < kMaxRoundBytes &&
         head.entries.size() < kMaxRoundEntries) {
    const std::string start = head.entries.empty() ? "-" : "(" + head.entries.back().id;
    RedisReply page = redis.run({"XRANGE", std::string(kClickStreamKey), start, "+", "COUNT",
                                 std::to_string(kStreamPageEntries)},
                                kStreamTimeout);
    for (RedisReply& entry : page.elements) {
      head.entries.push_back({.id = entry.elements.at(0).text});
      std::vector<RedisReply>& fields = entry.elements.at(1).elements;
      for (std::size_t i = 0; i + 1 < fields.size(); i += 2) {
        if (fields[i].text == kClickBatchField) head.entries.back().batch.swap(fields[i + 1].text);
      }
      bytes += head.entries.back().batch.size();
    }
    head.is_whole_stream = page.elements.size() < kStreamPageEntries;
  }
  return head;
}

void acknowledge_entries(Redis& redis, const std::vector<StreamEntry>& entries) {
  if (entries.empty()) return;
  RedisCommand command{"XDEL", std::string(kClickStreamKey)};
  for (const StreamEntry& entry : entries) {
    command.push_back(entry.id);
  }
  redis.run(command, kStreamTimeout);
}

ClickBatch countable_batch(std::string_view bytes, const ClickProgress& progress) {
  ClickBatch batch = decode_click_batch(bytes);
  if (batch.id.sealed_ms < progress.ids_pruned_before_ms) {
    throw std::invalid_argument("it is too old to tell whether it has been counted");
  }
  const std::int64_t latest_ms = unix_ms(current_time()) + kMaxClockLeadMs;
  const auto is_ahead = [&](const ClickRow& row) { return row.minute > latest_ms / 60'000; };
  if (batch.id.sealed_ms > latest_ms ||
      std::any_of(batch.rows.begin(), batch.rows.end(), is_ahead)) {
    throw std::invalid_argument("it is dated more than a day ahead");
  }
  return batch;
}

// Decodes the entries, and sets aside those that cannot be counted.
std::vector<ClickBatch> good_batches(Connection& connection, const StreamHead& head,
                                     const ClickProgress& progress) {
  std::vector<ClickBatch> batches;
  for (const StreamEntry& entry : head.entries) {
    try {
      batches.push_back(countable_batch(entry.batch, progress));
    } catch (const std::invalid_argument& fault) {
      log_warning("click batch set aside", {{"entry", entry.id}, {"reason", fault.what()}});
      connection.query(
          "INSERT INTO click_batches_set_aside (entry_id, reason, batch) VALUES ($1, $2, $3) "
          "ON CONFLICT DO NOTHING",
          {entry.id, fault.what(),
           Bytes{std::string_view(entry.batch).substr(0, kMaxClickBatchBytes)}});
    }
  }
  if (batches.size() < head.entries.size()) {
    connection.query(
        "DELETE FROM click_batches_set_aside WHERE entry_id IN (SELECT entry_id "
        "FROM click_batches_set_aside ORDER BY set_aside_at DESC, entry_id DESC OFFSET $1)",
        {kMaxBatchesSetAside});
  }
  return batches;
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

// Returns how long it is until the next round.
Duration aggregate_round(Database& database, Redis& redis, Duration interval,
                         KnownCompleteness& completeness) {
  Connection connection = database.connection();
  ClickTransaction transaction(connection);
  const ClickProgress& progress = transaction.progress();
  completeness.update(progress.complete_through_ms);
  // Further off than any round is, it was set before the database's clock was put back.
  if (progress.next_round_in > Duration::zero() && progress.next_round_in <= kLongestClickRound) {
    return progress.next_round_in;
  }

  const auto started = std::chrono::steady_clock::now();
  const EdgeWriters writers(redis);
  const StreamHead head = read_stream_head(redis);
  const std::vector<ClickBatch> batches = good_batches(connection, head, progress);
  std::set<ClickBatchId> unclaimed = claim_ids(connection, batches);
  const std::size_t new_batches = unclaimed.size();
  std::vector<ClickRow> rows;
  for (const ClickBatch& batch : batches) {
    if (unclaimed.erase(batch.id) > 0)
      rows.insert(rows.end(), batch.rows.begin(), batch.rows.end());
  }
  const AddedClicks added = transaction.add(std::move(rows), ClickSource::kEdge);

  const auto work = std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - started);
  const Duration round = std::clamp(work * kRoundPerWork, interval, kLongestClickRound);
  const Duration rest = head.is_whole_stream ? std::max(round - work, Duration()) : Duration();
  const std::int64_t sent_through_ms = writers.record(connection, work + rest);
  const Result updated = connection.query(
      "UPDATE click_progress SET complete_through_ms = greatest(complete_through_ms, $1), "
      "next_round_at = clock_timestamp() + $2::interval RETURNING complete_through_ms",
      {head.is_whole_stream ? sent_through_ms : 0, rest});
  transaction.commit();

  completeness.update(updated[0].integer(0));
  clicks_counted.add({"click"}, added.clicks);
  clicks_counted.add({"bot"}, added.bots);
  clicks_counted.add({"unknown_link"}, added.for_unknown_links);
  click_batches.add({"counted"}, new_batches);
  click_batches.add({"duplicate"}, batches.size() - new_batches);
  click_batches.add({"set_aside"}, head.entries.size() - batches.size());
  acknowledge_entries(redis, head.entries);
  writers.forget_departed(redis);
  return rest;
}

}  // namespace

Job click_aggregator_job(Database& database, Redis& redis, Duration interval) {
  const auto run = [&database, &redis, interval,
                    completeness = KnownCompleteness()](const std::stop_token& stop) mutable {
    completeness.publish();
    pause_for(aggregate_round(database, redis, interval, completeness), stop);
  };
  return {.name = "click_aggregator", .interval = Duration(1), .run = run};
}

}  // namespace edgelink
