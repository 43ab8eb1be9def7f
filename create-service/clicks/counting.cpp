#include "create-service/clicks/counting.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "create-service/clicks/click_journal.hpp"
#include "create-service/clicks/click_outbox.hpp"
#include "create-service/clicks/period_sums.hpp"
#include "create-service/links/find/click_totals.hpp"

namespace edgelink {
namespace {

// Up to 2 MiB, which is a round of about 15,000 clicks a second.
constexpr std::size_t kQueuedPiecesAtOnce = 32;

constexpr const char* kTakeQueued = R"(
    DELETE FROM click_queue WHERE shard = $1 AND id = ANY (ARRAY(
        SELECT id FROM click_queue WHERE shard = $1 ORDER BY id LIMIT $2))
    RETURNING rows, after_ms)";

struct CountingOrder {
  int group_shard;  // any that the transaction has locked
  std::int64_t after_ms;
  bool from_cdn_log;
  bool publishes;
};

// Links that are in the same groups, because they have the same domain, owner and tags.
struct AlikeLinks {
  std::vector<std::string> tags;  // from group_tags()
  std::vector<ClickRow> rows;
};
// By the text of the tags' array, the owner and the domain.
using LinksByGroups = std::map<std::array<std::string_view, 3>, AlikeLinks>;

void add_to_groups(Connection& connection, const LinksByGroups& links, int shard) {
  const std::string shard_text = std::to_string(shard);
  for (const auto table : {PeriodSums::kGroupDays, PeriodSums::kGroupHours}) {
    PeriodSums sums(table);
    for (const auto& [labels, alike] : links) {
      for (const std::string& tag : alike.tags) {
        sums.add({tag, labels[1], labels[2], shard_text}, alike.rows);
      }
    }
    sums.write(connection);
  }
}

std::vector<NewClicks> new_clicks(const std::vector<LinkRows>& links) {
  std::vector<NewClicks> added;
  added.reserve(links.size());
  for (const LinkRows rows : links) {
    ClickCounts counts;
    for (const ClickRow& row : rows) {
      counts += counts_of(row);
    }
    added.push_back({rows[0].key.domain, rows[0].key.code, counts.clicks, counts.bots});
  }
  return added;
}

AddedClicks count_rows(Connection& connection, std::span<ClickRow> rows,
                       const CountingOrder& order) {
  AddedClicks added;
  std::vector<LinkRows> uncounted = group_by_link(rows);
  std::vector<LinkRows> counted;
  LinksByGroups by_groups;
  std::deque<Result> results;  // which `by_groups` points into
  for (const auto add_to_totals : {add_to_tagged_totals, add_to_other_totals}) {
    if (uncounted.empty()) break;
    const std::vector<NewClicks> sums = new_clicks(uncounted);
    results.push_back(add_to_totals(connection, sums, order.from_cdn_log));
    for (const Row link : results.back()) {
      const auto position = static_cast<std::size_t>(link.integer(0));
      const LinkRows its_rows = counted.emplace_back(std::exchange(uncounted.at(position), {}));
      added += {sums[position].clicks, sums[position].bots};
      AlikeLinks& alike = by_groups[{link.text(2), link.text(1), sums[position].domain}];
      if (alike.rows.empty()) alike.tags = group_tags(link.text_list(2));
      alike.rows.insert(alike.rows.end(), its_rows.begin(), its_rows.end());
    }
    std::erase_if(uncounted, [](LinkRows link) { return link.empty(); });
  }
  for (const NewClicks& unknown : new_clicks(uncounted)) {
    added.for_unknown_links += unknown.clicks + unknown.bots;
  }
  if (counted.empty()) return added;

  add_to_groups(connection, by_groups, order.group_shard);
  append_to_journal(connection, counted, order.after_ms);
  if (order.publishes || an_instance_publishes(connection)) append_to_outbox(connection, counted);
  return added;
}

}  // namespace

// Every shard's links lie on the same pages of the tables, and most of the cost is in fetching
// those pages. So shards are counted together, as far as kQueuedPiecesAtOnce allows.
std::optional<AddedClicks> ClickCounting::count_queued(Database& database,
                                                       const std::vector<int>& shards) const {
  if (have_tags_changed(database)) {
    Connection connection = database.connection();
    ClickTransaction transaction(connection);
    transaction.lock_all_counting();
    drop_changed_tags(connection);
    transaction.commit();
  }
  Connection connection = database.connection();
  ClickTransaction transaction(connection);
  DecodedClicks queued;
  CountingOrder order{.after_ms = std::numeric_limits<std::int64_t>::max(), .publishes = publishes};
  for (const int shard : shards) {
    if (queued.pieces.size() >= kQueuedPiecesAtOnce) break;
    if (!transaction.try_lock(ClickTransaction::kCounting, shard)) continue;
    order.group_shard = shard;
    const std::size_t room = kQueuedPiecesAtOnce - queued.pieces.size();
    for (const Row piece : connection.query(kTakeQueued, {shard, room})) {
      queued.add(piece.bytes(0));
      order.after_ms = std::min(order.after_ms, piece.integer(1));
    }
  }
  if (queued.pieces.empty()) return std::nullopt;
  const AddedClicks added = count_rows(connection, queued.rows, order);
  transaction.commit();
  return added;
}

AddedClicks ClickCounting::count_logged(ClickTransaction& transaction, std::span<ClickRow> rows,
                                        std::int64_t after_ms) const {
  transaction.lock_all_counting();
  drop_changed_tags(transaction.connection);
  return count_rows(transaction.connection, rows, {0, after_ms, true, publishes});
}

void queue_clicks(Connection& connection, const std::vector<ClickRow>& rows,
                  std::int64_t after_ms) {
  if (rows.empty()) return;
  EncodedClicks encoded;
  for (int shard = 0; shard < kClickShards; ++shard) {
    for (const ClickRow& row : rows) {
      if (click_shard(row.key) == shard) encoded.add(shard, row);
    }
  }
  connection.query(
      "INSERT INTO click_queue (after_ms, shard, rows) "
      "SELECT $1, unnest($2::smallint[]), unnest($3::bytea[])",
      {after_ms, encoded.numbers, encoded.bytes()});
}

}  // namespace edgelink
