#include "create-service/clicks/click_losses.hpp"

#include <algorithm>
#include <map>

namespace edgelink {
namespace {

// A row of click_sequences.
struct WriterPosition {
  std::int64_t sequence = 0;
  std::int64_t sealed_ms = 0;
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
  for (const Row row : connection.query("SELECT writer, sequence, sealed_ms, clicks "
                                        "FROM click_sequences WHERE writer = ANY ($1::bigint[])",
                                        {writers})) {
    positions[row.integer(0)] = {row.integer(1), row.integer(2), row.integer(3)};
  }
  return positions;
}

void store_positions(Connection& connection, const WriterPositions& positions) {
  std::vector<std::int64_t> columns[4];
  for (const auto& [writer, position] : positions) {
    columns[0].push_back(writer);
    columns[1].push_back(position.sequence);
    columns[2].push_back(position.sealed_ms);
    columns[3].push_back(position.clicks);
  }
  connection.query(R"(
      INSERT INTO click_sequences (writer, sequence, sealed_ms, clicks)
      SELECT * FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[])
      ON CONFLICT (writer) DO UPDATE SET sequence = excluded.sequence,
          sealed_ms = excluded.sealed_ms, clicks = excluded.clicks, seen_at = now())",
                   {columns[0], columns[1], columns[2], columns[3]});
}

// During an upgrade a 1.0.0 service counts some of a 1.0.0 edge's batches, and keeps only their
// ids. So nothing is known of such a writer's start, and its gaps are looked up among those ids.
std::int64_t missing_old_batches(Connection& connection, const WriterPosition& position,
                                 const ClickBatchId& next) {
  const std::int64_t skipped = next.sequence - position.sequence - 1;
  if (position.sequence == 0 || skipped == 0) return 0;
  const Result counted = connection.query(
      "SELECT count(*) FROM click_batches WHERE sealed_ms BETWEEN $1 AND $2 AND writer = $3 "
      "AND sequence > $4 AND sequence < $5",
      {position.sealed_ms, next.sealed_ms, next.writer, position.sequence, next.sequence});
  return skipped - counted[0].integer(0);
}

}  // namespace

void record_click_loss(Connection& connection, std::string_view place, std::int64_t clicks) {
  if (clicks == 0) return;
  connection.query("UPDATE click_losses SET clicks = clicks + $2, last_at = now() WHERE place = $1",
                   {place, clicks});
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
    if (clicks_before) {
      loss.batches += id.sequence - position.sequence - 1;
      loss.clicks += position.skip_to(*clicks_before);
      position.skip_to(*clicks_before + clicks);
    } else {
      const std::int64_t missing = missing_old_batches(connection, position, id);
      loss.batches += missing;
      loss.clicks += missing;  // each held at least one
    }
    position.sequence = id.sequence;
    position.sealed_ms = id.sealed_ms;
  }
  for (const WriterTotal& total : totals) {
    loss.clicks += positions[total.writer].skip_to(total.clicks);
  }
  store_positions(connection, positions);
  record_click_loss(connection, kLostInRedis, loss.clicks);
  return loss;
}

}  // namespace edgelink
