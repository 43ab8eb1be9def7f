#include "create-service/takedown/link_records.hpp"

#include <string_view>

#include "common/link_record.hpp"
#include "create-service/base/problem.hpp"

namespace edgelink {
namespace {

// OFFSET 0 has the head read once.
constexpr const char* kFindRecords = R"(
SELECT place, target, expires_at_ms, cdn_ttl, status, forward_query, head.timeline, head.seq,
       replace_query, starts_at_ms, rules, expired_url, forward_path, is_unreachable
FROM (SELECT * FROM link_log_head WHERE only_row OFFSET 0) head,
     find_edge_links($1::text[], $2::text[]))";

enum RecordColumn {
  kPlaceColumn,
  kTargetColumn,
  kExpiryColumn,
  kCdnTtlColumn,
  kStatusColumn,
  kForwardQueryColumn,
  kTimelineColumn,
  kReadSeqColumn,
  kReplaceQueryColumn,
  kStartColumn,
  kRulesColumn,
  kExpiredUrlColumn,
  kForwardPathColumn,
  kUnreachableColumn
};

VersionedRecord record_in(const Row& row) {
  VersionedRecord record{.link = {.target = row.text(kTargetColumn),
                                  .expires_at_ms = row.optional_integer(kExpiryColumn),
                                  .status = static_cast<std::uint16_t>(row.integer(kStatusColumn)),
                                  .forward_query = row.boolean(kForwardQueryColumn),
                                  .replace_query = row.boolean(kReplaceQueryColumn),
                                  .starts_at_ms = row.integer(kStartColumn),
                                  .rules = row.text(kRulesColumn),
                                  .expired_url = row.text(kExpiredUrlColumn),
                                  .forward_path = row.boolean(kForwardPathColumn)},
                         .timeline = row.integer(kTimelineColumn),
                         .read_seq = row.integer(kReadSeqColumn)};
  if (!row.is_null(kCdnTtlColumn)) {
    record.link.cdn_ttl = static_cast<std::uint32_t>(row.integer(kCdnTtlColumn));
  }
  return record;
}

// `changes` has a domain, a code and a seq, in the log's order. A NULL code needs no record.
ChangedRecords records_for(Database& database, const Result& changes) {
  std::vector<LinkKey> keys;
  for (const Row change : changes) {
    if (!change.is_null(1)) keys.push_back({change.text(0), change.text(1)});
  }
  return {read_records(database, keys), changes.size(),
          changes.empty() ? 0 : changes[changes.size() - 1].integer(2)};
}

}  // namespace

std::vector<EncodedRecord> read_records(Database& database, std::span<const LinkKey> keys) {
  const Params params{array_of(keys, [](LinkKey key) { return key.domain; }),
                      array_of(keys, [](LinkKey key) { return key.code; })};
  std::vector<EncodedRecord> records;
  for (const Row row : database.query(kFindRecords, params)) {
    if (row.boolean(kUnreachableColumn)) throw Unavailable("a Citus worker cannot be reached");
    const LinkKey key = keys[row.integer(kPlaceColumn) - 1];
    records.push_back(
        {std::string(key.domain), std::string(key.code), encode_record(key, record_in(row))});
  }
  return records;
}

ChangedRecords read_changed_records(Database& database, std::int64_t seq, std::size_t limit) {
  constexpr const char* kChanges =
      "SELECT domain, code, seq FROM link_changes WHERE seq > $1 ORDER BY seq LIMIT $2";
  return records_for(database, database.query(kChanges, {seq, limit}));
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
  return records_for(database, rows);
}

std::string read_domain_list(Database& database) {
  return std::string(database.query("SELECT list FROM edge_domains")[0].text(0));
}

}  // namespace edgelink
