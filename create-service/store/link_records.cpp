#include "create-service/store/link_records.hpp"

#include <algorithm>
#include <string_view>

#include "common/link_record.hpp"
#include "create-service/base/problem.hpp"

namespace edgelink {
namespace {

// One row for each row of `wanted`, which has a domain, a code and a seq.
std::string select_records(const std::string& wanted) {
  return R"(
      WITH wanted AS (SELECT *, row_number() OVER () AS place FROM ()" +
         wanted + R"() AS listed)
      SELECT domain, code, target, expires_at_ms, cdn_ttl, status, forward_query,
             head.database_id, head.seq, wanted.seq, replace_query, starts_at_ms, rules,
             is_unreachable
      FROM link_log_head head, wanted
      LEFT JOIN find_link_records(ARRAY(SELECT domain FROM wanted ORDER BY place),
                                  ARRAY(SELECT code FROM wanted ORDER BY place)) USING (place))";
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
  kRulesColumn,
  kUnreachableColumn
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

ChangedRecords records_in(const Result& rows) {
  ChangedRecords read{.changes = rows.size()};
  for (const Row row : rows) {
    read.last_seq = std::max(read.last_seq, row.integer(kChangeSeqColumn));
    if (row.is_null(kUnreachableColumn)) continue;
    if (row.boolean(kUnreachableColumn)) throw Unavailable("a Citus worker cannot be reached");
    const LinkKey key{row.text(kDomainColumn), row.text(kCodeColumn)};
    read.records.push_back(
        {std::string(key.domain), std::string(key.code), encode_record(key, record_in(row))});
  }
  return read;
}

}  // namespace

std::vector<EncodedRecord> read_records(Database& database, std::span<const LinkKey> keys) {
  static const std::string kSql = select_records(
      "SELECT *, 0 AS seq FROM unnest($1::text[], $2::text[]) AS key (domain, code)");
  const Params params{array_of(keys, [](LinkKey key) { return key.domain; }),
                      array_of(keys, [](LinkKey key) { return key.code; })};
  return records_in(database.query(kSql, params)).records;
}

ChangedRecords read_changed_records(Database& database, std::int64_t seq, std::size_t limit) {
  static const std::string kSql = select_records(
      "SELECT domain, code, seq FROM link_changes WHERE seq > $1 ORDER BY seq LIMIT $2");
  return records_in(database.query(kSql, {seq, limit}));
}

ChangedRecords read_erased_records(Database& database, std::int64_t seq, std::int64_t through,
                                   std::size_t limit) {
  // For an outer join with `links`, Citus would copy the whole of that table to the coordinator.
  const Result rows = database.query(R"(
      WITH changes AS MATERIALIZED (
        SELECT domain, code, seq FROM link_changes WHERE kind = 'disable' AND seq > $1 AND seq <= $2
        ORDER BY seq LIMIT $3),
      erased AS MATERIALIZED (
        SELECT code, seq FROM changes JOIN links USING (domain, code) WHERE erased_at IS NOT NULL)
      SELECT domain, erased.code, seq FROM changes LEFT JOIN erased USING (seq) ORDER BY seq)",
                                     {seq, through, limit});
  std::vector<LinkKey> erased;
  for (const Row row : rows) {
    if (!row.is_null(1)) erased.push_back({row.text(0), row.text(1)});
  }
  return {read_records(database, erased), rows.size(),
          rows.empty() ? 0 : rows[rows.size() - 1].integer(2)};
}

std::string read_domain_list(Database& database) {
  return std::string(database.query("SELECT list FROM link_domains")[0].text(0));
}

}  // namespace edgelink
