#include "create-service/clicks/click_journal.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <stop_token>

#include "create-service/clicks/period_sums.hpp"

namespace edgelink {
namespace {

// A bucket gets a piece in each round, so this is more than it has when it is due.
constexpr std::size_t kJournalPiecesAtOnce = 3 * kBucketsPerShard / 2;

// In each round one bucket of each shard is due, which spreads the merging evenly. A piece waits
// for its bucket's next round, since the present one may already have been merged.
constexpr const char* kAppendToJournal = R"(
    INSERT INTO click_journal (after_ms, due_round, shard, bucket, rows)
    SELECT $1, rounds + $4 - (rounds + $4 - bucket % $4) % $4, bucket / $4, bucket, rows
    FROM click_progress, unnest($2::integer[], $3::bytea[]) AS piece (bucket, rows))";

// A busy_until that is further off than a minute was set before the clock was put back.
constexpr const char* kShardsToMerge = R"(
    SELECT shard, last_round
    FROM generate_series(0, $1 - 1) AS shard, (
        SELECT rounds + CASE WHEN $3 OR busy_until NOT BETWEEN now() AND now() + interval '1m'
                             THEN $2 ELSE 0 END AS last_round
        FROM click_progress) AS due
    WHERE (SELECT min(due_round) FROM click_journal AS journal WHERE journal.shard = shard.shard)
          <= last_round)";

constexpr const char* kTakeJournalled = R"(
    DELETE FROM click_journal WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM click_journal WHERE shard = $1 AND due_round <= $2
        ORDER BY due_round, bucket LIMIT $3))
    RETURNING rows)";

// Returns whether there may be more to merge.
bool merge_some(Database& database, int shard, std::int64_t last_round, bool waits_for_lock) {
  Connection connection = database.connection();
  ClickTransaction transaction(connection);
  if (waits_for_lock) {
    transaction.lock(ClickTransaction::kMerging, shard);
  } else if (!transaction.try_lock(ClickTransaction::kMerging, shard)) {
    return false;
  }
  DecodedClicks taken;
  for (const Row piece :
       connection.query(kTakeJournalled, {shard, last_round, kJournalPiecesAtOnce})) {
    taken.add(piece.bytes(0));
  }
  PeriodSums days(PeriodSums::kLinkDays);
  PeriodSums hours(PeriodSums::kLinkHours);
  for (std::size_t summed = 0; const auto rows : group_by_link(taken.rows)) {
    for (PeriodSums* sums : {&days, &hours}) {
      sums->add({rows[0].key.domain, rows[0].key.code}, rows);
      // Sums take far more memory than the rows do.
      if (summed % 1000 == 999) sums->write(connection);
    }
    ++summed;
  }
  days.write(connection);
  hours.write(connection);
  transaction.commit();
  return taken.pieces.size() == kJournalPiecesAtOnce;
}

Result shards_to_merge(Database& database, bool due_or_not) {
  return database.query(kShardsToMerge, {kClickShards, kBucketsPerShard, due_or_not});
}

}  // namespace

void append_to_journal(Connection& connection, const std::vector<std::span<const ClickRow>>& links,
                       std::int64_t after_ms) {
  std::map<int, std::vector<std::span<const ClickRow>>> buckets;
  for (const auto rows : links) {
    buckets[click_bucket(rows[0].key)].push_back(rows);
  }
  EncodedClicks encoded;
  for (const auto& [bucket, its_links] : buckets) {
    for (const auto rows : its_links) {
      for (const ClickRow& row : rows) {
        encoded.add(bucket, row);
      }
    }
  }
  connection.query(kAppendToJournal,
                   {after_ms, encoded.numbers, encoded.bytes(), kBucketsPerShard});
}

DecodedClicks journalled_clicks(Connection& connection, LinkKey key) {
  DecodedClicks clicks;
  for (const Row piece : connection.query(
           "SELECT rows FROM click_journal WHERE bucket = $1 AND position($2 IN rows) > 0",
           {click_bucket(key), Bytes{key.code}})) {
    clicks.add(piece.bytes(0));
  }
  std::erase_if(clicks.rows, [&](const ClickRow& row) { return row.key != key; });
  return clicks;
}

void merge_journal(Database& database) {
  for (const Row due : shards_to_merge(database, true)) {
    while (merge_some(database, static_cast<int>(due.integer(0)), due.integer(1), true)) {
    }
  }
}

Job click_journal_job(Database& database, Duration interval) {
  const auto run = [&database](const std::stop_token& stop) {
    for (bool more = true; more && !stop.stop_requested();) {
      more = false;
      for (const Row due : shards_to_merge(database, false)) {
        more |= merge_some(database, static_cast<int>(due.integer(0)), due.integer(1), false);
      }
    }
  };
  return {.name = "click_journal", .interval = std::min(interval, Duration(1000)), .run = run};
}

}  // namespace edgelink
