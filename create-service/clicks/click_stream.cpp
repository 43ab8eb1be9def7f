#include "create-service/clicks/click_stream.hpp"

#include <algorithm>
#include <chrono>
#include <limits>
#include <utility>

#include "common/click_batch.hpp"
#include "common/redis_keys.hpp"
#include "common/text.hpp"
#include "create-service/postgres/postgres.hpp"
#include "create-service/redis/redis.hpp"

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

StreamEntry stream_entry(RedisReply& reply) {
  StreamEntry entry{.id = reply.elements.at(0).text};
  std::vector<RedisReply>& fields = reply.elements.at(1).elements;
  for (std::size_t i = 0; i + 1 < fields.size(); i += 2) {
    std::string& value = fields[i + 1].text;
    if (fields[i].text == kClicksBeforeField) {
      entry.clicks_before = parse_number<std::int64_t>(value).value_or(0);
    }
    if (fields[i].text == kClickBatchField) entry.batch = std::move(value);
  }
  return entry;
}

// A worker that has just started has not reported yet: a flush interval, and as much to spare.
constexpr std::int64_t kFirstReportMs = 2000;
constexpr std::int64_t kSentEverything = std::numeric_limits<std::int64_t>::max();

// A Redis restored from a snapshot repeats old reports, so a report never moves back. Only one
// that is fresh, from a worker started in its place, may follow that of a worker that finished,
// or one from a clock that was far ahead.
constexpr const char* kStoreReports = R"(
    INSERT INTO click_writers AS old (writer, sent_through_ms)
    SELECT writer, max(sent) FROM unnest($1::bigint[], $2::bigint[]) AS report (writer, sent)
    GROUP BY writer
    ON CONFLICT (writer) DO UPDATE SET sent_through_ms = excluded.sent_through_ms, silent_ms = 0
    WHERE excluded.sent_through_ms > old.sent_through_ms
       OR (old.sent_through_ms > $3 AND excluded.sent_through_ms > $4))";

}  // namespace

StreamHead::StreamHead(Redis& redis) {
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

void StreamHead::remove(Redis& redis) const {
  if (entries.empty()) return;
  RedisCommand command{"XDEL", std::string(kClickStreamKey)};
  for (const StreamEntry& entry : entries) {
    command.push_back(entry.id);
  }
  redis.run(command, kStreamTimeout);
}

EdgeWriters::EdgeWriters(Redis& redis) : read_at_ms_(unix_ms(current_time())) {
  const RedisReply reports = redis.run({"HGETALL", std::string(kClickWritersKey)});
  for (std::size_t i = 0; i + 1 < reports.elements.size(); i += 2) {
    const std::string& field = reports.elements[i].text;
    const std::string& report = reports.elements[i + 1].text;
    if (field.starts_with(kWriterTotalPrefix)) {
      read_total(field, report);
      continue;
    }
    const auto writer = parse_number<std::int64_t>(field);
    const std::int64_t sent = report == kWriterFinished
                                  ? kSentEverything
                                  : parse_number<std::int64_t>(report).value_or(0);
    const bool usable = writer && sent >= read_at_ms_ - kSilentWriterWaitMs;
    if (usable) {
      writers_.push_back(*writer);
      sent_through_ms_.push_back(sent);
    }
    if (!usable || sent > read_at_ms_ + kSilentWriterWaitMs) departed_.push_back(field);
  }
}

void EdgeWriters::read_total(const std::string& field, std::string_view report) {
  const auto writer = parse_number<std::int64_t>(field.substr(kWriterTotalPrefix.size()));
  const auto clicks = parse_number<std::int64_t>(take_word(report));
  const std::int64_t sent_ms = parse_number<std::int64_t>(report).value_or(0);
  if (writer && clicks) totals_.push_back({*writer, *clicks});
  if (sent_ms < read_at_ms_ - kSilentWriterWaitMs || sent_ms > read_at_ms_ + kSilentWriterWaitMs) {
    departed_.push_back(field);
  }
}

std::int64_t EdgeWriters::record(Connection& connection, Duration round) const {
  const std::vector<Result> results = connection.batch({
      {"UPDATE click_writers SET silent_ms = silent_ms + $1", {round.count()}},
      {kStoreReports,
       {writers_, sent_through_ms_, read_at_ms_ + kSilentWriterWaitMs,
        read_at_ms_ - kFirstReportMs}},
      {"DELETE FROM click_writers WHERE silent_ms > $1", {kSilentWriterWaitMs}},
      {"SELECT min(sent_through_ms) FROM click_writers", {}},
  });
  const std::int64_t slowest = results.back()[0].optional_integer(0).value_or(kSentEverything);
  return std::clamp(slowest, read_at_ms_ - kSilentWriterWaitMs, read_at_ms_ - kFirstReportMs);
}

void EdgeWriters::forget_departed(Redis& redis) const {
  if (departed_.empty()) return;
  RedisCommand command{"HDEL", std::string(kClickWritersKey)};
  command.insert(command.end(), departed_.begin(), departed_.end());
  redis.run(command);
}

}  // namespace edgelink
