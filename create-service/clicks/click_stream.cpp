#include "create-service/clicks/click_stream.hpp"

#include <algorithm>
#include <chrono>
#include <limits>
#include <utility>

#include "common/redis_keys.hpp"
#include "common/text.hpp"
#include "create-service/clicks/period_sums.hpp"

namespace edgelink {
namespace {

// Redis pages by entries, whatever their size. Pages grow while the entries are small, so that a
// distant Redis costs few round trips.
constexpr std::size_t kShortestStreamPage = 50;
constexpr std::size_t kLongestStreamPage = 200;
constexpr std::size_t kMaxHeadEntries = 20'000;
constexpr std::size_t kMaxHeadBytes = 8 << 20;
constexpr std::chrono::seconds kMaxHeadTime{2};
constexpr Redis::Timeout kStreamTimeout{10'000};

// A writer's running total. One that no worker could reach would overflow the sums, and stop
// every round.
std::optional<std::int64_t> total_in(std::string_view text) {
  constexpr std::int64_t kMaxWriterTotal = std::int64_t{1} << 44;
  const auto total = parse_number<std::int64_t>(text);
  return total <= kMaxWriterTotal ? total : std::nullopt;
}

StreamEntry stream_entry(RedisReply& reply) {
  StreamEntry entry{.id = reply.elements.at(0).text};
  std::vector<RedisReply>& fields = reply.elements.at(1).elements;
  for (std::size_t i = 0; i + 1 < fields.size(); i += 2) {
    std::string& value = fields[i + 1].text;
    if (fields[i].text == kClicksBeforeField) entry.clicks_before = total_in(value).value_or(0);
    if (fields[i].text == kClickBatchField) entry.batch = std::move(value);
  }
  return entry;
}

// A writer first reports a second after it starts, so as_of stays twice that far behind.
constexpr std::int64_t kFirstReportMs = 2000;
constexpr std::int64_t kSentEverything = std::numeric_limits<std::int64_t>::max();

// A Redis that was restored from a snapshot repeats old reports, so a stored one never moves back.
// The exception is one that lies far ahead, past $3, because its writer finished or had a wrong
// clock. A fresh report, later than $4, replaces that.
constexpr const char* kStoreReports = R"(
    INSERT INTO click_writers AS old (writer, sent_through_ms)
    SELECT unnest($1::bigint[]), unnest($2::bigint[])
    ON CONFLICT (writer) DO UPDATE SET sent_through_ms = excluded.sent_through_ms, silent_ms = 0
    WHERE excluded.sent_through_ms > old.sent_through_ms
       OR (old.sent_through_ms > $3 AND excluded.sent_through_ms > $4))";

constexpr const char* kStorePositions = R"(
    INSERT INTO click_sequences (writer, sequence, clicks)
    SELECT unnest($1::bigint[]), unnest($2::bigint[]), unnest($3::bigint[])
    ON CONFLICT (writer) DO UPDATE
    SET sequence = excluded.sequence, clicks = excluded.clicks, seen_at = now())";

constexpr const char* kAddLostClicks = R"(
    UPDATE click_losses SET clicks = least(clicks + $1, 1e18), last_at = now()
    WHERE place = 'redis' AND $1::bigint > 0)";

// How far a writer's batches are accounted for, as counted or as lost.
struct WriterPosition {
  // Returns how many clicks lie between here and `total`, and moves there.
  std::int64_t skip_to(std::int64_t total) {
    return total > clicks ? total - std::exchange(clicks, total) : 0;
  }

  std::int64_t sequence = 0;
  std::int64_t clicks = 0;
};

}  // namespace

StreamHead::StreamHead(Redis& redis) {
  // The reports are read first, so that the stream holds all that they vouch for.
  const RedisReply reports = redis.run({"HGETALL", std::string(kClickWritersKey)});
  for (std::size_t i = 0; i + 1 < reports.elements.size(); i += 2) {
    read_report(reports.elements[i].text, reports.elements[i + 1].text);
  }
  const auto deadline = std::chrono::steady_clock::now() + kMaxHeadTime;
  std::size_t bytes = 0;
  std::size_t page_entries = kShortestStreamPage;
  do {
    const std::string start = entries.empty() ? "-" : "(" + entries.back().id;
    RedisReply page = redis.run(
        {"XRANGE", std::string(kClickStreamKey), start, "+", "COUNT", std::to_string(page_entries)},
        kStreamTimeout);
    const std::size_t bytes_before = bytes;
    for (RedisReply& entry : page.elements) {
      bytes += entries.emplace_back(stream_entry(entry)).batch.size();
    }
    is_whole_stream = page.elements.size() < page_entries;
    page_entries =
        bytes - bytes_before < kMaxClickBatchBytes ? kLongestStreamPage : kShortestStreamPage;
  } while (!is_whole_stream && bytes < kMaxHeadBytes && entries.size() < kMaxHeadEntries &&
           std::chrono::steady_clock::now() < deadline);
}

// common/click_batch.hpp describes the two kinds of report.
void StreamHead::read_report(const std::string& field, std::string_view report) {
  const bool is_total = field.starts_with(kWriterTotalPrefix);
  const auto writer =
      parse_number<std::int64_t>(field.substr(is_total ? kWriterTotalPrefix.size() : 0));
  if (is_total) {
    const auto clicks = total_in(take_word(report));
    if (writer && clicks) sent_clicks_[*writer] = *clicks;
  }
  const std::int64_t sent_ms =
      report == kWriterFinished ? kSentEverything : parse_number<std::int64_t>(report).value_or(0);
  const bool is_usable = writer && sent_ms >= read_at_ms_ - kSilentWriterWaitMs;
  if (is_usable && !is_total) sent_through_ms_[*writer] = sent_ms;
  if (!is_usable || sent_ms > read_at_ms_ + kSilentWriterWaitMs) departed_.push_back(field);
}

std::int64_t StreamHead::record_reports(Connection& connection, Duration round) const {
  const std::vector<Result> results = connection.batch({
      {"UPDATE click_writers SET silent_ms = silent_ms + $1", {round.count()}},
      {kStoreReports,
       {array_of(sent_through_ms_, [](const auto& report) { return report.first; }),
        array_of(sent_through_ms_, [](const auto& report) { return report.second; }),
        read_at_ms_ + kSilentWriterWaitMs, read_at_ms_ - kFirstReportMs}},
      {"DELETE FROM click_writers WHERE silent_ms > $1", {kSilentWriterWaitMs}},
      {"SELECT min(sent_through_ms) FROM click_writers", {}},
  });
  const std::int64_t slowest = results.back()[0].optional_integer(0).value_or(kSentEverything);
  return std::clamp(slowest, read_at_ms_ - kSilentWriterWaitMs, read_at_ms_ - kFirstReportMs);
}

StreamLoss StreamHead::record_losses(Connection& connection,
                                     const std::vector<ArrivedBatch>& batches) const {
  std::map<std::int64_t, WriterPosition> positions;
  for (const ArrivedBatch& batch : batches) {
    positions.try_emplace(batch.id.writer);
  }
  for (const auto& [writer, clicks] : sent_clicks_) {
    positions.try_emplace(writer);
  }
  if (positions.empty()) return {};
  const Param writers = array_of(positions, [](const auto& each) { return each.first; });
  for (const Row row : connection.query(
           "SELECT writer, sequence, clicks FROM click_sequences WHERE writer = ANY ($1::bigint[])",
           {writers})) {
    positions[row.integer(0)] = {row.integer(1), row.integer(2)};
  }
  StreamLoss loss;
  for (const ArrivedBatch& batch : batches) {
    WriterPosition& position = positions[batch.id.writer];
    if (batch.id.sequence <= position.sequence) continue;
    if (const std::int64_t lost = position.skip_to(batch.clicks_before); lost > 0) {
      loss.batches += batch.id.sequence - position.sequence - 1;
      loss.clicks += lost;
    }
    const ClickCounts counts = counts_of(batch.rows);
    position.skip_to(batch.clicks_before + counts.clicks + counts.bots);
    position.sequence = batch.id.sequence;
  }
  // Until the stream has been read to its end, a writer's last clicks may just be further on in it.
  for (const auto& [writer, clicks] : sent_clicks_) {
    if (is_whole_stream) loss.clicks += positions[writer].skip_to(clicks);
  }
  connection.batch(
      {{kStorePositions,
        {writers, array_of(positions, [](const auto& each) { return each.second.sequence; }),
         array_of(positions, [](const auto& each) { return each.second.clicks; })}},
       {kAddLostClicks, {loss.clicks}}});
  return loss;
}

void StreamHead::remove(Redis& redis) const {
  RedisCommand command{"XDEL", std::string(kClickStreamKey)};
  std::ranges::transform(entries, std::back_inserter(command), &StreamEntry::id);
  if (!entries.empty()) redis.run(command, kStreamTimeout);
  if (!is_whole_stream || departed_.empty()) return;
  command = {"HDEL", std::string(kClickWritersKey)};
  command.insert(command.end(), departed_.begin(), departed_.end());
  redis.run(command);
}

}  // namespace edgelink
