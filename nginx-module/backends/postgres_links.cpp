#include "nginx-module/backends/postgres_links.hpp"

#include <algorithm>
#include <string>
#include <vector>

namespace edgelink {
namespace {

// Without OFFSET 0, the planner could read the head again for each link.
constexpr const char* kLookupSql = R"(
SELECT head.database_id, head.seq, (SELECT NOT pg_is_in_recovery()), head.timeline, place,
       is_unreachable, target, expires_at_ms, cdn_ttl, status, forward_query, replace_query,
       starts_at_ms, rules, expired_url, forward_path
FROM (SELECT * FROM link_log_head WHERE only_row OFFSET 0) head
LEFT JOIN find_edge_links($1::text[], $2::text[]) ON true)";
constexpr std::array kLookupProbe{"{}", "{}"};
constexpr PostgresStatement kLookupStatement{"lookups", kLookupSql, kLookupProbe};

constexpr int kPlaceColumn = PostgresRows::kFirstOwnColumn;

enum LinkColumn {
  kIsUnreachable,
  kTarget,
  kExpiresAt,
  kCdnTtl,
  kStatus,
  kForwardQuery,
  kReplaceQuery,
  kStartsAt,
  kRules,
  kExpiredUrl,
  kForwardPath
};

// How often a queue that waits for a connection checks whether that is still worth it.
constexpr std::int64_t kQueueCheckMs = 10;
// After this long in the queue, nobody is likely to be waiting for the answer.
constexpr std::int64_t kTimeoutsInQueue = 2;

// Neither a code nor a domain can hold a quote or a backslash, so nothing needs escaping.
std::string array_literal(const std::vector<Question*>& batch, std::string_view LinkKey::* part) {
  std::string literal = "{";
  for (const Question* question : batch) {
    literal.append(1, '"').append(question->key().*part).append("\",");
  }
  literal.back() = '}';
  return literal;
}

Answer absence_in(const PostgresRows& rows) noexcept {
  return {Answer::Kind::kAbsent,
          rows.from_primary() ? Tier::kPrimary : Tier::kReplica,
          {.timeline = rows.timeline(), .read_seq = rows.head_seq()}};
}

void answer_batch(std::vector<Question*>& batch, Tier asked_as, const PostgresRows* rows) noexcept {
  for (int row = 0; rows != nullptr && row < rows->count(); ++row) {
    const auto index = static_cast<std::size_t>(rows->number(row, kPlaceColumn).value_or(0) - 1);
    if (index >= batch.size() || batch[index] == nullptr) continue;
    std::exchange(batch[index], nullptr)->answer(answer_in(*rows, row, kPlaceColumn + 1));
  }
  const Answer rest = rows != nullptr ? absence_in(*rows) : Answer{Answer::Kind::kFailed, asked_as};
  for (Question* question : batch) {
    if (question != nullptr) question->answer(rest);
  }
}

}  // namespace

Answer answer_in(const PostgresRows& rows, int row, int first_column) noexcept {
  const auto text = [&](LinkColumn column) { return rows.text(row, first_column + column); };
  const auto number = [&](LinkColumn column) { return rows.number(row, first_column + column); };
  Answer answer = absence_in(rows);
  LinkRecord& link = answer.record.link;
  link = {.target = text(kTarget),
          .expires_at_ms = number(kExpiresAt),
          .status = static_cast<std::uint16_t>(number(kStatus).value_or(0)),
          .forward_query = number(kForwardQuery) == 1,
          .replace_query = number(kReplaceQuery) == 1,
          .starts_at_ms = number(kStartsAt).value_or(0),
          .rules = text(kRules),
          .expired_url = text(kExpiredUrl),
          .forward_path = number(kForwardPath) == 1};
  if (const auto cdn_ttl = number(kCdnTtl)) link.cdn_ttl = static_cast<std::uint32_t>(*cdn_ttl);
  answer.kind = is_well_formed(link) ? Answer::Kind::kRecord : Answer::Kind::kCorrupt;
  // The key's Citus worker is down, so nobody knows whether it has a link.
  if (number(kIsUnreachable) == 1) answer.kind = Answer::Kind::kFailed;
  return answer;
}

PostgresLinks::PostgresLinks(EventLoop& loop, const BackendConfig& config, LogPosition& log)
    : clock_(loop.clock),
      timeout_ms_(config.postgres_timeout_ms),
      pool_({loop, kLookupStatement, config.postgres_timeout_ms, [this] { dispatch_.post(); }},
            config.postgres, log) {}

Transport::Asked PostgresLinks::ask(Tier tier, Question& question) {
  if (!pool_.has(tier)) return Transport::Asked::kNoSuchTier;
  std::deque<Queued>& queue = queue_of(tier).questions;
  if (queue.size() >= kMaxQueued || !pool_.accepts(tier)) return Transport::Asked::kUnavailable;
  queue.push_back({&question, clock_.steady_ms() + kTimeoutsInQueue * timeout_ms_});
  dispatch_.post();
  return Transport::Asked::kYes;
}

void PostgresLinks::dispatch(Tier tier) {
  std::deque<Queued>& queue = queue_of(tier).questions;
  while (!queue.empty()) {
    if (!pool_.accepts(tier) || clock_.steady_ms() > queue.front().give_up_at_ms) {
      Question* question = queue.front().question;
      queue.pop_front();
      question->answer({Answer::Kind::kFailed, tier});
    } else if (PostgresConnection* connection = pool_.idle(tier)) {
      send_batch(tier, *connection);
    } else {
      return dispatch_.set_within(kQueueCheckMs);
    }
  }
}

void PostgresLinks::send_batch(Tier tier, PostgresConnection& connection) {
  TierQueue& queue = queue_of(tier);
  std::vector<Question*> batch(std::min(queue.questions.size(), queue.batch_limit.value()));
  for (Question*& question : batch) {
    question = queue.questions.front().question;
    queue.questions.pop_front();
  }
  const std::string domains = array_literal(batch, &LinkKey::domain);
  const std::string codes = array_literal(batch, &LinkKey::code);
  connection.run(kLookupStatement, std::array{domains.c_str(), codes.c_str()},
                 [this, tier, batch = std::move(batch), timeout_ms = connection.timeout_ms(),
                  sent_at = clock_.steady_ms()](const PostgresRows* rows) mutable {
                   answer_batch(batch, tier, rows);
                   AdaptiveLimit& limit = queue_of(tier).batch_limit;
                   if (rows == nullptr) return limit.failed();
                   limit.succeeded(batch.size(), clock_.steady_ms() - sent_at, timeout_ms);
                 });
}

}  // namespace edgelink
