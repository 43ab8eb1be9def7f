#include "create-service/clicks/click_losses.hpp"

#include <algorithm>
#include <map>

namespace edgelink {
namespace {

// A row of click_sequences.
struct WriterPosition {
  std::int64_t sequence = 0;
  std::int64_t clicks = 0;

  // Returns how many clicks lie between here and `total`, and moves there.
  std::int64_t skip_to(std::int64_t total) {
    const std::int64_t skipped = total > clicks ? total - clicks : 0;
    clicks += skipped;
    return skipped;
  }
};

using WriterPositions = std::map<std::int64_t, WriterPosition>;

WriterPositions load_positions(Connection& connection, const std::vector<std::int64_t>& writers) {
  WriterPositions positions;
  for (const Row row : connection.query("SELECT writer, sequence, clicks "
                                        "FROM click_sequences WHERE writer = ANY ($1::bigint[])",
                                        {writers})) {
    positions[row.integer(0)] = {row.integer(1), row.integer(2)};
  }
  return positions;
}

void store_positions(Connection& connection, const WriterPositions& positions) {
  std::vector<std::int64_t> columns[3];
  for (const auto& [writer, position] : positions) {
    columns[0].push_back(writer);
    columns[1].push_back(position.sequence);
    columns[2].push_back(position.clicks);
  }
  connection.query(R"(
      INSERT INTO click_sequences (writer, sequence, clicks)
      SELECT * FROM unnest($1::bigint[], $2::bigint[], $3::bigint[])
      ON CONFLICT (writer) DO UPDATE SET sequence = excluded.sequence,
          clicks = excluded.clicks, seen_at = now())",
                   {columns[0], columns[1], columns[2]});
}

}  // namespace

void record_click_loss(Connection& connection, std::string_view place, std::int64_t clicks) {
  if (clicks == 0) return;
  connection.query("UPDATE click_losses SET clicks = clicks + $2, last_at = now() WHERE place = $1",
                   {place, clicks});
}

bool is_new_late_batch(Connection& connection, const ClickBatchId& id,
                       std::int64_t ids_pruned_before_ms) {
  constexpr Duration kLatest = std::chrono::days(7);
  return id.sealed_ms > ids_pruned_before_ms - kLatest.count() &&
         id.sequence > load_positions(connection, {id.writer})[id.writer].sequence;
}

StreamLoss account_for_batches(Connection& connection, const std::vector<ArrivedBatch>& batches,
                               const std::vector<WriterTotal>& totals) {
  std::vector<std::int64_t> writers;
  writers.reserve(batches.size() + totals.size());
  for (const ArrivedBatch& batch : batches) {
    writers.push_back(batch.id.writer);
  }
  for (const WriterTotal& total : totals) {
    writers.push_back(total.writer);
  }
  if (writers.empty()) return {};

  WriterPositions positions = load_positions(connection, writers);
  StreamLoss loss;
  for (const auto& [id, clicks, clicks_before] : batches) {
    WriterPosition& position = positions[id.writer];
    if (id.sequence <= position.sequence) continue;
    if (const std::int64_t lost = position.skip_to(clicks_before); lost > 0) {
      loss.batches += id.sequence - position.sequence - 1;
      loss.clicks += lost;
    }
    position.skip_to(clicks_before + clicks);
    position.sequence = id.sequence;
  }
  for (const WriterTotal& total : totals) {
    loss.clicks += positions[total.writer].skip_to(total.clicks);
  }
  store_positions(connection, positions);
  record_click_loss(connection, kLostInRedis, loss.clicks);
  return loss;
}

}  // namespace edgelink
