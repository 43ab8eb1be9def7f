#include "create-service/takedown/record_writer.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/domain_list.hpp"
#include "common/hash.hpp"
#include "common/redis_keys.hpp"
#include "create-service/base/stop.hpp"
#include "create-service/postgres/losses.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kRecordsPerBatch = 2000;
constexpr Duration kRecordWriteTimeout{2000};

Counter redis_records_written{"edgelink_redis_records_written_total",
                              "Link records that this instance wrote to Redis."};
Gauge redis_records_lag{"edgelink_redis_records_lag_seconds",
                        "Age of the oldest change that is not yet in Redis."};

}  // namespace

void RecordWriter::store(const std::vector<EncodedRecord>& records) const {
  if (records.empty()) return;
  const auto lifetime_ms = static_cast<std::uint64_t>(lifetime_.count());
  std::vector<RedisCommand> commands;
  commands.reserve(records.size());
  for (const EncodedRecord& record : records) {
    // Up to a tenth shorter, so that links made together do not lapse together.
    const std::uint64_t jitter = hash_key(record.key(), 0) % (lifetime_ms / 10);
    commands.push_back({"SET", redis_link_key(record.key()), record.value, "PX",
                        std::to_string(lifetime_ms - jitter)});
  }
  for (const RedisReply& reply : redis_->pipeline(commands, kRecordWriteTimeout)) {
    if (reply.is_error()) throw RedisError(reply.text);
  }
  redis_records_written.add(commands.size());
}

// Returns whether there is more to do at once.
bool RecordWriter::write_next_changes(const LogCursor& cursor) const {
  const std::optional<LogCursor::Lag> lag = cursor.lag();
  if (!lag) {
    cursor.create();
    return true;
  }
  redis_records_lag.set(lag->seconds);
  if (!lag->is_behind) return false;
  const std::optional<std::int64_t> position = cursor.claim();
  if (!position) return false;

  const ChangedRecords changed = read_changed_records(database_, *position, kRecordsPerBatch);
  try {
    store(changed.records);
  } catch (const RedisError&) {
    cursor.release();  // Another instance may be able to reach it.
    throw;
  }
  const bool full = changed.changes == kRecordsPerBatch;
  cursor.release(std::max({*position, changed.last_seq, full ? 0 : lag->head}));
  if (*position < lag->pruned_through) {
    log_gaps.add({cursor.consumer()});
    report_loss(database_, Loss::kLogChanges, cursor.consumer());
  }
  return full;
}

std::size_t RecordWriter::write(std::span<const LinkKey> keys) const {
  std::size_t written = 0;
  while (redis_ != nullptr && !keys.empty()) {
    const std::span batch = keys.first(std::min(keys.size(), kRecordsPerBatch));
    keys = keys.subspan(batch.size());
    const std::vector<EncodedRecord> records = read_records(database_, batch);
    store(records);
    written += records.size();
  }
  return written;
}

void RecordWriter::copy_domain_list() const {
  const std::int64_t lifetime_ms =
      std::max<std::int64_t>(lifetime_.count(), 2 * kDomainListRefreshMs);
  redis_->run({"SET", std::string(kDomainListKey), read_domain_list(database_), "PX",
               std::to_string(lifetime_ms)});
}

void RecordWriter::follow_log(const std::stop_token& stop) const {
  if (redis_ == nullptr) return;
  const LogCursor cursor(database_, "redis");
  std::chrono::steady_clock::time_point domains_due;
  while (!stop.stop_requested()) {
    const bool has_more = write_next_changes(cursor);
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
  while (!stop.stop_requested()) {
    const std::optional<std::int64_t> position = cursor.claim();
    if (!position) return;
    const ChangedRecords erased =
        read_erased_records(database_, *position, lag->head, kRecordsPerBatch);
    store(erased.records);
    const bool full = erased.changes == kRecordsPerBatch;
    cursor.release(full ? erased.last_seq : std::max(*position, lag->head));
    if (!full) return;
  }
}

}  // namespace edgelink
