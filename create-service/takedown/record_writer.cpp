#include "create-service/takedown/record_writer.hpp"

#include <algorithm>
#include <vector>

#include "common/domain_list.hpp"
#include "common/hash.hpp"
#include "common/link_record.hpp"
#include "common/redis_keys.hpp"
#include "create-service/base/problem.hpp"
#include "create-service/base/stop.hpp"
#include "create-service/postgres/losses.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kRecordsPerBatch = 2000;

Counter redis_records_written{"edgelink_redis_records_written_total",
                              "Link records that this instance wrote to Redis."};
Gauge redis_records_lag{"edgelink_redis_records_lag_seconds",
                        "Age of the oldest change that is not yet in Redis."};

// OFFSET 0 makes PostgreSQL read the head once, and not once for each link.
constexpr const char* kFindRecords = R"(
    SELECT found.*, head.timeline, head.seq AS head_seq
    FROM (SELECT * FROM link_log_head WHERE only_row OFFSET 0) head,
         find_edge_links($1::text[], $2::text[]) found)";

// Each finds the next $3 changes after $1 and up to $2. The code is NULL if no record is needed.
constexpr const char* kFindChanges =
    "SELECT domain, code, seq FROM link_changes WHERE seq > $1 AND seq <= $2 ORDER BY seq LIMIT $3";
// For an outer join with `links`, Citus would copy the whole of that table to the coordinator.
constexpr const char* kFindErasures = R"(
    WITH changes AS MATERIALIZED (
      SELECT domain, code, seq FROM link_changes WHERE kind = 'disable' AND seq > $1 AND seq <= $2
      ORDER BY seq LIMIT $3),
    erased AS MATERIALIZED (
      SELECT code, seq FROM changes JOIN links USING (domain, code) WHERE erased_at IS NOT NULL)
    SELECT domain, erased.code, seq FROM changes LEFT JOIN erased USING (seq) ORDER BY seq)";

VersionedRecord record_in(const Row& row) {
  if (row.boolean("is_unreachable")) throw Unavailable("a Citus worker cannot be reached");
  return {.link = {.target = row.text("target"),
                   .expires_at_ms = row.optional_integer("expires_at_ms"),
                   .cdn_ttl = std::optional<std::uint32_t>(row.optional_integer("cdn_ttl")),
                   .status = static_cast<std::uint16_t>(row.integer("status")),
                   .forward_query = row.boolean("forward_query"),
                   .replace_query = row.boolean("replace_query"),
                   .starts_at_ms = row.integer("starts_at_ms"),
                   .rules = row.text("rules"),
                   .expired_url = row.text("expired_url"),
                   .forward_path = row.boolean("forward_path")},
          .timeline = row.integer("timeline"),
          .read_seq = row.integer("head_seq")};
}

}  // namespace

std::size_t RecordWriter::write(std::span<const LinkKey> keys) const {
  const auto lifetime_ms = static_cast<std::uint64_t>(lifetime_.count());
  std::size_t written = 0;
  while (redis_ != nullptr && !keys.empty()) {
    const std::span batch = keys.first(std::min(keys.size(), kRecordsPerBatch));
    keys = keys.subspan(batch.size());
    const Params named{array_of(batch, &LinkKey::domain), array_of(batch, &LinkKey::code)};
    std::vector<RedisCommand> commands;
    for (const Row row : database_.query(kFindRecords, named)) {
      const VersionedRecord record = record_in(row);
      const LinkKey key = batch[row.integer("place") - 1];
      // Up to a tenth shorter, so that links made together do not lapse together.
      const std::uint64_t jitter = hash_key(key, 0) % (lifetime_ms / 10);
      commands.push_back({"SET", redis_link_key(key), encode_record(key, record), "PX",
                          std::to_string(lifetime_ms - jitter)});
    }
    if (commands.empty()) continue;
    for (const RedisReply& reply : redis_->pipeline(commands)) {
      if (reply.is_error()) throw RedisError(reply.text);
    }
    redis_records_written.add(commands.size());
    written += commands.size();
  }
  return written;
}

// Returns whether there is more to do at once.
bool RecordWriter::write_next_batch(const LogCursor& cursor, const LogCursor::Lag& lag,
                                    const char* find) const {
  const std::optional<std::int64_t> position = cursor.claim();
  if (!position) return false;
  const Result changes = database_.query(find, {position, lag.head, kRecordsPerBatch});
  std::vector<LinkKey> keys;
  for (const Row change : changes) {
    if (!change.is_null(1)) keys.push_back({change.text(0), change.text(1)});
  }
  try {
    write(keys);
  } catch (const RedisError&) {
    cursor.release();  // Another instance may be able to reach it.
    throw;
  }
  const bool full = changes.size() == kRecordsPerBatch;
  cursor.release(full ? changes[changes.size() - 1].integer(2) : std::max(*position, lag.head));
  if (*position < lag.pruned_through) {
    log_gaps.add({cursor.consumer()});
    report_loss(database_, Loss::kLogChanges, cursor.consumer());
  }
  return full;
}

void RecordWriter::copy_domain_list() const {
  const std::int64_t lifetime_ms =
      std::max<std::int64_t>(lifetime_.count(), 2 * kDomainListRefreshMs);
  const std::string list(database_.query("SELECT list FROM edge_domains")[0].text(0));
  redis_->run({"SET", std::string(kDomainListKey), list, "PX", std::to_string(lifetime_ms)});
}

void RecordWriter::follow_log(const std::stop_token& stop) const {
  if (redis_ == nullptr) return;
  const LogCursor cursor(database_, "redis");
  std::chrono::steady_clock::time_point domains_due;
  while (!stop.stop_requested()) {
    const std::optional<LogCursor::Lag> lag = cursor.lag();
    if (!lag) {
      cursor.create();
      continue;
    }
    redis_records_lag.set(lag->seconds);
    const bool has_more = lag->is_behind && write_next_batch(cursor, *lag, kFindChanges);
    if (const auto now = std::chrono::steady_clock::now(); now >= domains_due) {
      copy_domain_list();
      domains_due = now + std::chrono::milliseconds(kDomainListRefreshMs);
    }
    if (!has_more) pause_for(kLogPollInterval, stop);
  }
}

void RecordWriter::repeat_erasures(Duration delay, const std::stop_token& stop) const {
  if (redis_ == nullptr) return;
  const LogCursor cursor(database_, "redis erasures");
  const std::optional<LogCursor::Lag> lag = cursor.lag();
  if (!lag) return cursor.create();
  if (!lag->is_behind) return;
  pause_for(delay, stop);
  // follow_log() reports any gap in the log. Leaving out `pruned_through` avoids a second report.
  while (!stop.stop_requested() && write_next_batch(cursor, {.head = lag->head}, kFindErasures)) {
  }
}

}  // namespace edgelink
