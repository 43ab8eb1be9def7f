#include "create-service/clicks/counting.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <string>
#include <string_view>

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

// An upsert would do, but it locks each row before updating it, and so writes it twice.
constexpr const char* kAddToTotals = R"(
    WITH new AS (
        SELECT unnest($1::text[]) AS domain, unnest($2::text[]) AS code, unnest($3::text[]) AS owner,
               unnest($4::bigint[]) AS clicks, unnest($5::bigint[]) AS bots
    ), updated AS (
        UPDATE click_totals AS total
        SET clicks = total.clicks + new.clicks, bots = total.bots + new.bots,
            cdn_clicks = total.cdn_clicks + new.clicks * $6::boolean::integer
        FROM new WHERE total.domain = new.domain AND total.code = new.code
        RETURNING 1
    )
    INSERT INTO click_totals (domain, code, owner, clicks, bots, cdn_clicks)
    SELECT domain, code, owner, clicks, bots, clicks * $6::boolean::integer FROM new
    WHERE (SELECT count(*) FROM updated) < cardinality($1) AND NOT EXISTS (
        SELECT FROM click_totals AS total WHERE total.domain = new.domain AND total.code = new.code))";

using LinkRows = std::span<const ClickRow>;

struct ClickedLink {
  LinkRows rows;
  Row labels;  // from owners_and_tags()
};

struct CountingOrder {
  int shard;
  std::int64_t after_ms;
  bool from_cdn_log;
  bool publishes;
};

Result labels_of(Connection& connection, const std::vector<LinkRows>& links) {
  std::vector<std::string_view> domains;
  std::vector<std::string_view> codes;
  for (const LinkRows rows : links) {
    domains.push_back(rows[0].key.domain);
    codes.push_back(rows[0].key.code);
  }
  return owners_and_tags(connection, domains, codes);
}

ClickCounts add_to_totals(Connection& connection, const std::vector<ClickedLink>& links,
                          bool from_cdn_log) {
  std::vector<std::string_view> domains;
  std::vector<std::string_view> codes;
  std::vector<std::string_view> owners;
  std::vector<std::int64_t> clicks;
  std::vector<std::int64_t> bots;
  ClickCounts all;
  for (const auto& [rows, labels] : links) {
    ClickCounts counts;
    for (const ClickRow& row : rows) {
      counts += counts_of(row);
    }
    domains.push_back(rows[0].key.domain);
    codes.push_back(rows[0].key.code);
    owners.push_back(labels.text(1));
    clicks.push_back(counts.clicks);
    bots.push_back(counts.bots);
    all += counts;
  }
  connection.query(kAddToTotals, {domains, codes, owners, clicks, bots, from_cdn_log});
  return all;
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
  for (const ClickRow& row : rows) {
    added.for_unknown_links += row.count;
  }
  const std::vector<LinkRows> clicked = group_by_link(rows);
  const Result labels = labels_of(connection, clicked);
  if (labels.empty()) return added;
  std::vector<ClickedLink> links;
  std::vector<LinkRows> known;
  for (const Row row : labels) {
    known.push_back(clicked.at(static_cast<std::size_t>(row.integer(0))));
    links.push_back({known.back(), row});
  }

  add_to_groups(connection, links, order.shard);
  append_to_journal(connection, known, order.after_ms);
  if (order.publishes) append_to_outbox(connection, known);
  // Last, because a handover of these links waits for their totals' rows.
  const ClickCounts counts = add_to_totals(connection, links, order.from_cdn_log);
  return {counts.clicks, counts.bots, added.for_unknown_links - counts.clicks - counts.bots};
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
