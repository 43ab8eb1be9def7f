#include "create-service/clicks/click_shards.hpp"

#include <algorithm>
#include <chrono>

namespace edgelink {
namespace {

// Leaves room for one more row of the largest size.
constexpr std::size_t kFullPieceBytes = 63 * 1024;

// A frozen instance must not keep its locks. Every statement here is a run of key lookups, which
// the planner would now and then trade for a scan of a whole table, or stop to compile.
constexpr const char* kSetUpClickTransaction = R"(
    SET LOCAL idle_in_transaction_session_timeout = '10s';
    SET LOCAL enable_hashjoin = off;
    SET LOCAL enable_mergejoin = off;
    SET LOCAL enable_memoize = off;
    SET LOCAL enable_seqscan = off;
    SET LOCAL jit = off)";

}  // namespace

ClickTransaction::ClickTransaction(Connection& connection)
    : connection(connection), transaction_(connection, "BEGIN ISOLATION LEVEL READ COMMITTED") {
  connection.set_timeout(std::chrono::seconds(60));
  connection.run_script(kSetUpClickTransaction);
}

void ClickTransaction::lock(Lock lock, int shard) {
  connection.query("SELECT pg_advisory_xact_lock($1, $2)", {std::int32_t{lock}, shard});
}

bool ClickTransaction::try_lock(Lock lock, int shard) {
  return connection
      .query("SELECT pg_try_advisory_xact_lock($1, $2)", {std::int32_t{lock}, shard})[0]
      .boolean(0);
}

void ClickTransaction::lock_all_counting() {
  for (int shard = 0; shard < kClickShards; ++shard) {
    lock(kCounting, shard);
  }
}

ClickTransaction::Progress ClickTransaction::lock_progress() {
  const Result locked = connection.query(
      "SELECT complete_through_ms, ids_pruned_before_ms, log_hits_pruned_before, "
      "(extract(epoch FROM now()) * 1000)::bigint FROM click_progress FOR UPDATE");
  return {locked[0].integer(0), locked[0].integer(1), locked[0].integer(2), locked[0].integer(3)};
}

void EncodedClicks::add(int number, const ClickRow& row) {
  if (pieces.empty() || numbers.back() != number || pieces.back().size() >= kFullPieceBytes) {
    numbers.push_back(number);
    clicks.push_back(0);
    pieces.emplace_back();
  }
  clicks.back() += row.count;
  append_click_row(pieces.back(), row);
}

std::vector<Bytes> EncodedClicks::bytes() const {
  std::vector<Bytes> all(pieces.size());
  std::ranges::transform(pieces, all.begin(),
                         [](const std::string& piece) { return Bytes{piece}; });
  return all;
}

std::vector<LinkRows> group_by_link(std::span<ClickRow> rows) {
  std::ranges::sort(rows, [](const ClickRow& a, const ClickRow& b) {
    if (a.key.domain != b.key.domain) return a.key.domain < b.key.domain;
    const int order = a.key.code.compare(b.key.code);
    return order != 0 ? order < 0 : a.minute < b.minute;
  });
  std::vector<LinkRows> links;
  while (!rows.empty()) {
    const auto end =
        std::ranges::find_if(rows, [&](const ClickRow& row) { return row.key != rows[0].key; });
    links.emplace_back(rows.begin(), end);
    rows = {end, rows.end()};
  }
  return links;
}

}  // namespace edgelink
