#include "create-service/clicks/click_journal.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "create-service/clicks/counting.hpp"
#include "create-service/clicks/period_sums.hpp"

namespace edgelink {
namespace {

// One merge takes at most this much, which bounds its memory and how long it holds its locks.
constexpr std::size_t kJournalChunksAtOnce = 2048;
constexpr std::size_t kJournalBytesAtOnce = 4 << 20;
// Sums take far more memory than their rows, so they are written this many at a time. Their pages
// then also stay in PostgreSQL's buffers between being read and written.
constexpr std::size_t kPeriodsAtOnce = 1000;

// A round of this many rows or more makes one bucket due. A smaller round leaves time to merge
// more, and so makes several due.
constexpr std::int64_t kRowsOfFullRound = 50'000;
// The advisory lock that guards the links' hours and days.
constexpr std::int64_t kMergingLock = 0x636C6B32;

// Bucket N is due whenever click_progress.rounds, modulo the number of buckets, reaches N. That
// spreads the merging evenly. A chunk waits for the next such time, since its bucket may have been
// merged in this round already.
constexpr const char* kAppendToJournal = R"(
    INSERT INTO click_journal (after_ms, due_round, bucket, rows)
    SELECT $1, CASE WHEN $5 THEN 0 ELSE rounds + $4 - (rounds + $4 - bucket) % $4 END,
           bucket, rows
    FROM click_progress, unnest($2::integer[], $3::bytea[]) AS chunk (bucket, rows))";

// While Redis is not being read no round ends, and then every bucket counts as due.
constexpr const char* kLastDueRound = R"(
    SELECT last_round FROM (
        SELECT rounds + CASE WHEN to_timestamp(complete_through_ms / 1000) < now() - interval '10m'
                             THEN $1 ELSE 0 END AS last_round
        FROM click_progress) AS due
    WHERE last_round >= (SELECT min(due_round) FROM click_journal))";

constexpr const char* kTakeJournalled = R"(
    DELETE FROM click_journal WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM (
            SELECT ctid, sum(octet_length(rows)) OVER (ORDER BY due_round, bucket ROWS UNBOUNDED PRECEDING)
                         - octet_length(rows) AS bytes_before
            FROM click_journal WHERE due_round <= $1
            ORDER BY due_round, bucket LIMIT $2) AS due
        WHERE bytes_before < $3))
    RETURNING rows)";

// Rewriting a row costs several times as much as adding a new one. Clicks that span a long wait are
// merged seldom, so they can have new rows, in hours that start at their first minute. Other clicks
// are merged too often for that, and share the rows that start on the hour.
std::uint32_t shift_of_hours(std::span<const ClickRow> rows) {
  constexpr std::uint32_t kLongWaitMinutes = 20;
  if (rows.empty()) return 0;
  const auto [first, last] = std::ranges::minmax(rows | std::views::transform(&ClickRow::minute));
  return last - first < kLongWaitMinutes ? 0 : first % 60;
}

// Returns whether there may be more to merge.
bool merge_some(Database& database, std::int64_t last_round) {
  ClickTransaction transaction(database);
  Connection& connection = transaction.connection;
  connection.query("SELECT pg_advisory_xact_lock($1)", {kMergingLock});
  DecodedClicks taken;
  std::size_t bytes = 0;
  for (const Row chunk :
       connection.query(kTakeJournalled, {last_round, kJournalChunksAtOnce, kJournalBytesAtOnce})) {
    taken.add(chunk.bytes(0));
    bytes += taken.chunks.back().size();
  }
  PeriodSums days({Subject::kLink, Period::kDay});
  PeriodSums hours({Subject::kLink, Period::kHour}, shift_of_hours(taken.rows));
  for (const LinkRows rows : group_by_link(taken.rows)) {
    for (PeriodSums* sums : {&days, &hours}) {
      sums->add({rows[0].key.domain, rows[0].key.code}, rows);
      if (sums->size() >= kPeriodsAtOnce) sums->write(connection);
    }
  }
  days.write(connection);
  hours.write(connection);
  transaction.commit();
  return taken.chunks.size() == kJournalChunksAtOnce || bytes >= kJournalBytesAtOnce;
}

}  // namespace

void append_to_journal(Connection& connection, const std::vector<LinkRows>& links,
                       std::int64_t after_ms) {
  for (const bool are_hot : {false, true}) {
    std::multimap<int, LinkRows> by_bucket;
    for (const LinkRows rows : links) {
      if ((rows.size() >= kRowsOfHotLink) == are_hot)
        by_bucket.emplace(click_bucket(rows[0].key), rows);
    }
    std::vector<ClickChunk> chunks;
    for (const auto& [bucket, rows] : by_bucket) {
      add_to_chunks(chunks, rows, bucket);
    }
    if (chunks.empty()) continue;
    connection.query(kAppendToJournal,
                     {after_ms, array_of(chunks, &ClickChunk::bucket),
                      array_of(chunks, &ClickChunk::bytes), kClickBuckets, are_hot});
  }
}

void advance_journal(Connection& connection, std::int64_t busy_rows) {
  const std::int64_t buckets_due =
      busy_rows == 0 ? kClickBuckets : std::max<std::int64_t>(kRowsOfFullRound / busy_rows, 1);
  connection.query("UPDATE click_progress SET rounds = rounds + $1", {buckets_due});
}

JournalledClicks::JournalledClicks(Connection& connection, LinkKey key)
    : bucket(click_bucket(key)) {
  for (const Row chunk : connection.query(
           "SELECT id, rows FROM click_journal WHERE bucket = $1 AND position($2 IN rows) > 0",
           {bucket, Bytes{key.code}})) {
    chunk_ids.push_back(chunk.integer(0));
    add(chunk.bytes(1));
  }
  std::erase_if(rows, [&](const ClickRow& row) { return row.key != key; });
}

bool JournalledClicks::are_unmerged(Connection& connection) const {
  const char* sql = "SELECT FROM click_journal WHERE bucket = $1 AND id = ANY ($2::bigint[])";
  return connection.query(sql, {bucket, chunk_ids}).size() == chunk_ids.size();
}

void merge_journal(Database& database) {
  const std::int64_t round = database.query("SELECT rounds FROM click_progress")[0].integer(0);
  while (merge_some(database, round + kClickBuckets)) {
  }
}

void merge_due_buckets(Database& database, const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    const Result due = database.query(kLastDueRound, {kClickBuckets});
    if (due.empty() || !merge_some(database, due[0].integer(0))) return;
  }
}

}  // namespace edgelink
