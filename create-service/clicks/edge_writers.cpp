#include "create-service/clicks/edge_writers.hpp"

#include <algorithm>
#include <limits>

#include "common/click_batch.hpp"
#include "common/text.hpp"
#include "create-service/postgres/postgres.hpp"
#include "create-service/redis/redis.hpp"

namespace edgelink {
namespace {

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
    const bool usable = writer && sent >= read_at_ms_ - kOldestHeldClickMs;
    if (usable) {
      writers_.push_back(*writer);
      sent_through_ms_.push_back(sent);
    }
    if (!usable || sent > read_at_ms_ + kOldestHeldClickMs) departed_.push_back(field);
  }
}

void EdgeWriters::read_total(const std::string& field, std::string_view report) {
  const auto writer = parse_number<std::int64_t>(field.substr(kWriterTotalPrefix.size()));
  const auto clicks = parse_number<std::int64_t>(take_word(report));
  const std::int64_t sent_ms = parse_number<std::int64_t>(report).value_or(0);
  if (writer && clicks) totals_.push_back({*writer, *clicks});
  if (sent_ms < read_at_ms_ - kOldestHeldClickMs || sent_ms > read_at_ms_ + kOldestHeldClickMs) {
    departed_.push_back(field);
  }
}

std::int64_t EdgeWriters::record(Connection& connection, Duration round) const {
  const std::vector<Result> results = connection.batch({
      {"UPDATE click_writers SET silent_ms = silent_ms + $1", {round.count()}},
      {kStoreReports,
       {writers_, sent_through_ms_, read_at_ms_ + kOldestHeldClickMs,
        read_at_ms_ - kFirstReportMs}},
      {"DELETE FROM click_writers WHERE silent_ms > $1", {kOldestHeldClickMs}},
      {"SELECT min(sent_through_ms) FROM click_writers", {}},
  });
  const std::int64_t slowest = results.back()[0].optional_integer(0).value_or(kSentEverything);
  return std::clamp(slowest, read_at_ms_ - kOldestHeldClickMs, read_at_ms_ - kFirstReportMs);
}

void EdgeWriters::forget_departed(Redis& redis) const {
  if (departed_.empty()) return;
  RedisCommand command{"HDEL", std::string(kClickWritersKey)};
  command.insert(command.end(), departed_.begin(), departed_.end());
  redis.run(command);
}

}  // namespace edgelink
