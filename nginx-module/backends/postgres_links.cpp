#include "nginx-module/backends/postgres_links.hpp"

#include <algorithm>
#include <string>

namespace edgelink {
namespace {

// OFFSET 0 keeps each key an index lookup of its own, whatever the statistics say.
constexpr PostgresStatement kLookupStatement{"lookups",
                                             R"(
SELECT head.database_id, head.seq, (SELECT NOT pg_is_in_recovery()),
       asked.position, link.target, link.expires_at_ms, link.cdn_ttl, link.status, link.forward_query
FROM link_log_head head
LEFT JOIN (unnest($1::text[], $2::text[]) WITH ORDINALITY AS asked (domain, code, position)
           CROSS JOIN LATERAL (SELECT * FROM link_records
                               WHERE domain = asked.domain AND code = asked.code OFFSET 0) link) ON true
WHERE head.only_row)",
                                             {"{}", "{}"}};

enum LookupColumn {
  kPosition = PostgresRows::kFirstOwnColumn,
  kTarget,
  kExpiresAt,
  kCdnTtl,
  kStatus,
  kForwardQuery
};

// How often a queue that waits for a connection checks whether that is still worth it.
constexpr std::int64_t kQueueCheckMs = 10;

// Neither a code nor a domain can hold a quote or a backslash.
std::string array_literal(const std::vector<Question*>& batch, std::string_view LinkKey::* part) {
  std::string literal = "{";
  for (const Question* question : batch) {
    literal.append(1, '"').append(question->key().*part).append("\",");
  }
  literal.back() = '}';
  return literal;
}

LinkRecord link_in(const PostgresRows& rows, int row) {
  LinkRecord link{.target = rows.text(row, kTarget),
                  .expires_at_ms = rows.number(row, kExpiresAt),
                  .status = static_cast<std::uint16_t>(rows.number(row, kStatus).value_or(0)),
                  .forward_query = rows.number(row, kForwardQuery) == 1};
  if (const auto cdn_ttl = rows.number(row, kCdnTtl)) {
    link.cdn_ttl = static_cast<std::uint32_t>(*cdn_ttl);
  }
  return link;
}

void answer_batch(std::vector<Question*>& batch, Tier asked_as, const PostgresRows* rows) noexcept {
  Answer rest{Answer::Kind::kFailed, asked_as};
  if (rows != nullptr) {
    rest = {Answer::Kind::kAbsent,
            rows->from_primary() ? Tier::kPrimary : Tier::kReplica,
            {.database_id = rows->database_id(), .read_seq = rows->head_seq()}};
    for (int row = 0; row < rows->count(); ++row) {
      const auto index = static_cast<std::size_t>(rows->number(row, kPosition).value_or(0) - 1);
      if (index >= batch.size() || batch[index] == nullptr) continue;
      Answer found = rest;
      found.record.link = link_in(*rows, row);
      found.kind =
          is_well_formed(found.record.link) ? Answer::Kind::kRecord : Answer::Kind::kCorrupt;
      std::exchange(batch[index], nullptr)->answer(found);
    }
  }
  for (Question* question : batch) {
    if (question != nullptr) question->answer(rest);
  }
}

}  // namespace

PostgresLinks::PostgresLinks(EventLoop& loop, const BackendConfig& config, const LogPosition& log)
    : pool_({loop, kLookupStatement, config.postgres_timeout_ms, [this] { dispatch_.post(); }},
            config.postgres, log) {}

Transport::Asked PostgresLinks::ask(Tier tier, Question& question) {
  if (!pool_.has(tier)) return Transport::Asked::kNoSuchTier;
  std::deque<Question*>& queue = queue_of(tier);
  if (queue.size() >= kMaxQueued || !pool_.accepts(tier)) return Transport::Asked::kUnavailable;
  queue.push_back(&question);
  dispatch_.post();
  return Transport::Asked::kYes;
}

void PostgresLinks::dispatch(Tier tier) {
  std::deque<Question*>& queue = queue_of(tier);
  while (!queue.empty()) {
    if (PostgresConnection* connection = pool_.idle(tier)) {
      send_batch(tier, *connection);
    } else if (pool_.accepts(tier)) {
      return dispatch_.set_within(kQueueCheckMs);
    } else {
      Question* question = queue.front();
      queue.pop_front();
      question->answer({Answer::Kind::kFailed, tier});
    }
  }
}

void PostgresLinks::send_batch(Tier tier, PostgresConnection& connection) {
  std::deque<Question*>& queue = queue_of(tier);
  const auto end = queue.begin() + static_cast<std::ptrdiff_t>(std::min(queue.size(), kMaxBatch));
  std::vector<Question*> batch(queue.begin(), end);
  const std::string domains = array_literal(batch, &LinkKey::domain);
  const std::string codes = array_literal(batch, &LinkKey::code);
  PostgresConnection::Done done = [batch = std::move(batch),
                                   tier](const PostgresRows* rows) mutable {
    answer_batch(batch, tier, rows);
  };
  queue.erase(queue.begin(), end);
  connection.run({domains.c_str(), codes.c_str()}, std::move(done));
}

}  // namespace edgelink
