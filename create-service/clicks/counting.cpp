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
#include "create-service/store/link_clicks.hpp"

namespace edgelink {
namespace {

constexpr int kQueuedPiecesAtOnce = 32;

constexpr const char* kTakeQueued = R"(
    DELETE FROM click_queue WHERE shard = $1 AND id = ANY (ARRAY(
        SELECT id FROM click_queue WHERE shard = $1 ORDER BY id LIMIT $2))
    RETURNING rows, after_ms)";

using LinkRows = std::span<const ClickRow>;

struct ClickedLink {
  LinkRows rows;
  Row labels;  // its position, owner and tags
};

struct CountingOrder {
  int shard;
  std::int64_t after_ms;
  bool from_cdn_log;
  bool publishes;
};

NewClicks new_clicks(const std::vector<LinkRows>& links, bool from_cdn_log) {
  NewClicks added{.from_cdn_log = from_cdn_log};
  for (const LinkRows rows : links) {
    ClickCounts counts;
    for (const ClickRow& row : rows) {
      counts += counts_of(row);
    }
    added.domains.push_back(rows[0].key.domain);
    added.codes.push_back(rows[0].key.code);
    added.clicks.push_back(counts.clicks);
    added.bots.push_back(counts.bots);
  }
  return added;
}

void add_to_groups(Connection& connection, const std::vector<ClickedLink>& links, int shard) {
  const std::string shard_text = std::to_string(shard);
  std::map<std::string_view, std::vector<std::string>> tags_by_text;
  PeriodSums days(PeriodSums::kGroupDays);
  PeriodSums hours(PeriodSums::kGroupHours);
  for (const auto& [rows, labels] : links) {
    const auto [tags, is_new] = tags_by_text.try_emplace(labels.text(2));
    if (is_new) tags->second = group_tags(labels.text_list(2));
    for (const std::string& tag : tags->second) {
      const PeriodSums::Subject group{tag, labels.text(1), rows[0].key.domain, shard_text};
      days.add(group, rows);
      hours.add(group, rows);
    }
  }
  days.write(connection);
  hours.write(connection);
}

AddedClicks count_shard(Connection& connection, std::span<ClickRow> rows,
                        const CountingOrder& order) {
  AddedClicks added;
  std::vector<LinkRows> uncounted = group_by_link(rows);
  std::vector<LinkRows> counted;
  std::vector<ClickedLink> links;
  std::deque<Result> results;  // which `links` point into
  for (const auto add_to_totals : {add_to_existing_totals, add_to_new_totals}) {
    if (uncounted.empty()) break;
    const NewClicks sums = new_clicks(uncounted, order.from_cdn_log);
    for (const Row labels : results.emplace_back(add_to_totals(connection, sums))) {
      const auto position = static_cast<std::size_t>(labels.integer(0));
      counted.push_back(std::exchange(uncounted.at(position), {}));
      links.push_back({counted.back(), labels});
      added += {sums.clicks[position], sums.bots[position]};
    }
    std::erase_if(uncounted, [](LinkRows link) { return link.empty(); });
  }
  for (const LinkRows link : uncounted) {
    for (const ClickRow& row : link) {
      added.for_unknown_links += row.count;
    }
  }
  if (counted.empty()) return added;

  add_to_groups(connection, links, order.shard);
  append_to_journal(connection, counted, order.after_ms);
  if (order.publishes || an_instance_publishes(connection)) append_to_outbox(connection, counted);
  return added;
}

std::array<std::vector<ClickRow>, kClickShards> split_by_shard(const std::vector<ClickRow>& rows) {
  std::array<std::vector<ClickRow>, kClickShards> shards;
  for (const ClickRow& row : rows) {
    shards[static_cast<std::size_t>(click_shard(row.key))].push_back(row);
  }
  return shards;
}

}  // namespace

std::optional<AddedClicks> ClickCounting::count_queued(Database& database, int shard) const {
  Connection connection = database.connection();
  ClickTransaction transaction(connection);
  if (!transaction.try_lock(ClickTransaction::kCounting, shard)) return std::nullopt;
  DecodedClicks queued;
  std::int64_t after_ms = std::numeric_limits<std::int64_t>::max();
  for (const Row piece : connection.query(kTakeQueued, {shard, kQueuedPiecesAtOnce})) {
    queued.add(piece.bytes(0));
    after_ms = std::min(after_ms, piece.integer(1));
  }
  const AddedClicks added =
      count_shard(connection, queued.rows, {shard, after_ms, false, publishes});
  transaction.commit();
  return added;
}

AddedClicks ClickCounting::count_logged(ClickTransaction& transaction,
                                        const std::vector<ClickRow>& rows,
                                        std::int64_t after_ms) const {
  AddedClicks added;
  for (int shard = -1; std::vector<ClickRow> & part : split_by_shard(rows)) {
    ++shard;
    if (part.empty()) continue;
    transaction.lock(ClickTransaction::kCounting, shard);
    added += count_shard(transaction.connection, part, {shard, after_ms, true, publishes});
  }
  return added;
}

void queue_clicks(Connection& connection, const std::vector<ClickRow>& rows,
                  std::int64_t after_ms) {
  if (rows.empty()) return;
  EncodedClicks encoded;
  for (int shard = 0; const std::vector<ClickRow>& part : split_by_shard(rows)) {
    for (const ClickRow& row : part) {
      encoded.add(shard, row);
    }
    ++shard;
  }
  connection.query(
      "INSERT INTO click_queue (after_ms, shard, rows) "
      "SELECT $1, unnest($2::smallint[]), unnest($3::bytea[])",
      {after_ms, encoded.numbers, encoded.bytes()});
}

}  // namespace edgelink
