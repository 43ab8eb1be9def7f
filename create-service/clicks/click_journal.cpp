#include "create-service/clicks/click_journal.hpp"

#include <algorithm>
#include <ranges>
#include <stop_token>

#include "create-service/clicks/period_sums.hpp"

namespace edgelink {
namespace {

// One merge takes at most this much, which bounds its memory and how long it holds its locks.
constexpr std::size_t kJournalPiecesAtOnce = 2048;
constexpr std::size_t kJournalBytesAtOnce = 4 << 20;

// Buckets fall due one after another, which spreads the merging evenly. A piece waits for its
// bucket's next round, since the present one may already have been merged.
constexpr const char* kAppendToJournal = R"(
    INSERT INTO click_journal (after_ms, due_round, shard, bucket, rows)
    SELECT $1, CASE WHEN $6 THEN 0 ELSE rounds + $4 - (rounds + $4 - bucket) % $4 END,
           bucket / $5, bucket, rows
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
        SELECT ctid FROM (
            SELECT ctid, sum(octet_length(rows)) OVER (ORDER BY due_round, bucket ROWS UNBOUNDED PRECEDING)
                         - octet_length(rows) AS bytes_before
            FROM click_journal WHERE shard = $1 AND due_round <= $2
            ORDER BY due_round, bucket LIMIT $3) AS due
        WHERE bytes_before < $4))
    RETURNING rows)";

// Rewriting a row costs several times as much as adding one next to other new rows. So clicks that
// have waited long get rows of their own, in hours that start at their first minute. Others come in
// too many merges for that, and share the rows that start on the hour.
std::uint32_t shift_of_hours(std::span<const ClickRow> rows) {
  constexpr std::uint32_t kLongWaitMinutes = 20;
  if (rows.empty()) return 0;
  const auto [first, last] = std::ranges::minmax(rows | std::views::transform(&ClickRow::minute));
  return last - first < kLongWaitMinutes ? 0 : first % 60;
}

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
  std::size_t bytes = 0;
  for (const Row piece : connection.query(
           kTakeJournalled, {shard, last_round, kJournalPiecesAtOnce, kJournalBytesAtOnce})) {
    taken.add(piece.bytes(0));
    bytes += taken.pieces.back().size();
  }
  PeriodSums days(PeriodSums::kLinkDays);
  PeriodSums hours(PeriodSums::kLinkHours, shift_of_hours(taken.rows));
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
  return taken.pieces.size() == kJournalPiecesAtOnce || bytes >= kJournalBytesAtOnce;
}

Result shards_to_merge(Database& database, bool due_or_not) {
  return database.query(kShardsToMerge, {kClickShards, kClickBuckets, due_or_not});
}

}  // namespace

void append_to_journal(Connection& connection, const std::vector<LinkRows>& links,
                       std::int64_t after_ms) {
  for (const bool are_hot : {false, true}) {
    std::vector<std::vector<LinkRows>> buckets(kClickBuckets);
    for (const LinkRows rows : links) {
      if ((rows.size() >= kRowsOfHotLink) != are_hot) continue;
      buckets[static_cast<std::size_t>(click_bucket(rows[0].key))].push_back(rows);
    }
    EncodedClicks encoded;
    for (int bucket = 0; const std::vector<LinkRows>& its_links : buckets) {
      for (const ClickRow& row : std::views::join(its_links)) {
        encoded.add(bucket, row);
      }
      ++bucket;
    }
    if (encoded.pieces.empty()) continue;
    connection.query(kAppendToJournal, {after_ms, encoded.numbers, encoded.bytes(), kClickBuckets,
                                        kBucketsPerShard, are_hot});
  }
}

JournalledClicks::JournalledClicks(Connection& connection, LinkKey key)
    : bucket_(click_bucket(key)) {
  for (const Row piece : connection.query(
           "SELECT id, rows FROM click_journal WHERE bucket = $1 AND position($2 IN rows) > 0",
           {bucket_, Bytes{key.code}})) {
    ids_.push_back(piece.integer(0));
    clicks_.add(piece.bytes(1));
  }
  std::erase_if(clicks_.rows, [&](const ClickRow& row) { return row.key != key; });
}

bool JournalledClicks::are_unmerged(Database& database) const {
  return database
             .query("SELECT FROM click_journal WHERE bucket = $1 AND id = ANY ($2::bigint[])",
                    {bucket_, ids_})
             .size() == ids_.size();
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
