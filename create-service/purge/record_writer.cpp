#include "create-service/purge/record_writer.hpp"

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include "common/domain_list.hpp"
#include "common/hash.hpp"
#include "common/link_record.hpp"
#include "common/redis_keys.hpp"
#include "create-service/base/log.hpp"
#include "create-service/base/stop.hpp"
#include "create-service/purge/log_cursor.hpp"
#include "create-service/purge/purge_metrics.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kRecordsPerBatch = 2000;
constexpr Duration kRecordWriteTimeout{2000};

// One row for each row of `wanted`. OFFSET 0 keeps the planner to one index look-up for each.
std::string select_records(const std::string& wanted) {
  return R"(
      SELECT wanted.domain, wanted.code, target, expires_at_ms, cdn_ttl, status, forward_query,
             head.database_id, head.seq, wanted.seq, replace_query, starts_at_ms, rules
      FROM link_log_head head, ()" +
         wanted + R"() wanted LEFT JOIN LATERAL (
        SELECT * FROM link_records_v2 r WHERE r.domain = wanted.domain AND r.code = wanted.code
        OFFSET 0) record ON true)";
}

enum RecordColumn {
  kDomainColumn,
  kCodeColumn,
  kTargetColumn,
  kExpiryColumn,
  kCdnTtlColumn,
  kStatusColumn,
  kForwardQueryColumn,
  kDatabaseIdColumn,
  kReadSeqColumn,
  kChangeSeqColumn,
  kReplaceQueryColumn,
  kStartColumn,
  kRulesColumn
};

VersionedRecord record_in(const Row& row) {
  VersionedRecord record{.link = {.target = row.text(kTargetColumn),
                                  .expires_at_ms = row.optional_integer(kExpiryColumn),
                                  .status = static_cast<std::uint16_t>(row.integer(kStatusColumn)),
                                  .forward_query = row.boolean(kForwardQueryColumn),
                                  .replace_query = row.boolean(kReplaceQueryColumn),
                                  .starts_at_ms = row.integer(kStartColumn),
                                  .rules = row.text(kRulesColumn)},
                         .database_id = row.integer(kDatabaseIdColumn),
                         .read_seq = row.integer(kReadSeqColumn)};
  if (!row.is_null(kCdnTtlColumn)) {
    record.link.cdn_ttl = static_cast<std::uint32_t>(row.integer(kCdnTtlColumn));
  }
  return record;
}

}  // namespace

std::size_t RecordWriter::store(const Result& rows) const {
  const auto lifetime_ms = static_cast<std::uint64_t>(lifetime_.count());
  std::vector<RedisCommand> commands;
  commands.reserve(rows.size());
  for (const Row row : rows) {
    if (row.is_null(kTargetColumn)) continue;
    const LinkKey key{row.text(kDomainColumn), row.text(kCodeColumn)};
    // Up to a tenth shorter, so that links made together do not lapse together.
    const std::uint64_t jitter = hash_key(key, 0) % (lifetime_ms / 10);
    commands.push_back({"SET", redis_link_key(key), encode_record(key, record_in(row)), "PX",
                        std::to_string(lifetime_ms - jitter)});
  }
  if (commands.empty()) return 0;
  for (const RedisReply& reply : redis_->pipeline(commands, kRecordWriteTimeout)) {
    if (reply.is_error()) throw RedisError(reply.text);
  }
  redis_records_written.add(commands.size());
  return commands.size();
}

// Returns whether there is more to do at once.
bool RecordWriter::write_next_changes(const LogCursor& cursor) const {
  const Result state = database_.query(R"(
      SELECT c.seq < head.seq, head.seq, head.pruned_through,
             (SELECT extract(epoch FROM now() - logged_at) FROM link_changes WHERE seq > c.seq
              ORDER BY seq LIMIT 1)
      FROM log_cursors c, link_log_head head WHERE consumer = $1)",
                                       {cursor.consumer()});
  if (state.empty()) {
    cursor.create();
    return true;
  }
  redis_records_lag.set(state[0].is_null(3) ? 0 : std::max(state[0].real(3), 0.0));
  if (!state[0].boolean(0)) return false;
  const std::optional<std::int64_t> position = cursor.claim();
  if (!position) return false;

  static const std::string kSql = select_records(
      "SELECT domain, code, seq FROM link_changes WHERE seq > $1 ORDER BY seq LIMIT $2");
  const Result rows = database_.query(kSql, {*position, kRecordsPerBatch});
  try {
    store(rows);
  } catch (const RedisError&) {
    cursor.release();  // Another instance may be able to reach it.
    throw;
  }
  const bool full = rows.size() == kRecordsPerBatch;
  std::int64_t reached = full ? *position : std::max(*position, state[0].integer(1));
  for (const Row row : rows) {
    reached = std::max(reached, row.integer(kChangeSeqColumn));
  }
  cursor.release(reached);
  if (*position < state[0].integer(2)) {
    log_gaps.add({cursor.consumer()});
    log_warning("changes were pruned before they reached Redis; edges will refill those records");
  }
  return full;
}

std::size_t RecordWriter::write(std::span<const LinkKey> keys) const {
  static const std::string kSql = select_records(
      "SELECT *, 0 AS seq FROM unnest($1::text[], $2::text[]) AS key (domain, code)");

  std::size_t written = 0;
  while (redis_ != nullptr && !keys.empty()) {
    std::vector<std::string_view> domains;
    std::vector<std::string_view> codes;
    for (const LinkKey key : keys.first(std::min(keys.size(), kRecordsPerBatch))) {
      domains.push_back(key.domain);
      codes.push_back(key.code);
    }
    keys = keys.subspan(codes.size());
    written += store(database_.query(kSql, {domains, codes}));
  }
  return written;
}

// Edges write it too, but there may be none until the outage in which one needs it.
void RecordWriter::copy_domain_list() const {
  const Result rows = database_.query("SELECT list FROM link_domains");
  const std::int64_t lifetime_ms =
      std::max<std::int64_t>(lifetime_.count(), 2 * kDomainListRefreshMs);
  redis_->run({"SET", std::string(kDomainListKey), std::string(rows[0].text(0)), "PX",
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

}  // namespace edgelink
