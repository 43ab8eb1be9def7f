#include "nginx-module/backends/postgres_links.hpp"

#include <algorithm>
#include <string>

namespace edgelink {
namespace {

// OFFSET 0 has the head read once.
constexpr const char* kLookupSql = R"(
SELECT head.database_id, head.seq, (SELECT NOT pg_is_in_recovery()), head.timeline, place,
       is_unreachable, target, expires_at_ms, cdn_ttl, status, forward_query, replace_query,
       starts_at_ms, rules, expired_url, forward_path
FROM (SELECT * FROM link_log_head WHERE only_row OFFSET 0) head
LEFT JOIN find_edge_links($1::text[], $2::text[]) ON true)";
constexpr std::array kLookupProbe{"{}", "{}"};
constexpr PostgresStatement kLookupStatement{"lookups", kLookupSql, kLookupProbe};

enum LookupColumn {
  kPosition = PostgresRows::kFirstOwnColumn,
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

LinkRecord link_in(const PostgresRows& rows, int row) {
  LinkRecord link{.target = rows.text(row, kTarget),
                  .expires_at_ms = rows.number(row, kExpiresAt),
                  .status = static_cast<std::uint16_t>(rows.number(row, kStatus).value_or(0)),
                  .forward_query = rows.number(row, kForwardQuery) == 1,
                  .replace_query = rows.number(row, kReplaceQuery) == 1,
                  .starts_at_ms = rows.number(row, kStartsAt).value_or(0),
                  .rules = rows.text(row, kRules),
                  .expired_url = rows.text(row, kExpiredUrl),
                  .forward_path = rows.number(row, kForwardPath) == 1};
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
            {.timeline = rows->timeline(), .read_seq = rows->head_seq()}};
    for (int row = 0; row < rows->count(); ++row) {
      const auto index = static_cast<std::size_t>(rows->number(row, kPosition).value_or(0) - 1);
      if (index >= batch.size() || batch[index] == nullptr) continue;
      Answer found = rest;
      found.record.link = link_in(*rows, row);
      found.kind =
          is_well_formed(found.record.link) ? Answer::Kind::kRecord : Answer::Kind::kCorrupt;
      // The key's Citus worker is down, so nobody knows whether it has a link.
      if (rows->number(row, kIsUnreachable) == 1) found.kind = Answer::Kind::kFailed;
      std::exchange(batch[index], nullptr)->answer(found);
    }
  }
  for (Question* question : batch) {
    if (question != nullptr) question->answer(rest);
  }
}

}  // namespace

void look_up_batch(PostgresConnection& connection, Tier tier, std::vector<Question*> batch,
                   std::function<void(bool)> done) {
  const std::string domains = array_literal(batch, &LinkKey::domain);
  const std::string codes = array_literal(batch, &LinkKey::code);
  connection.run(
      kLookupStatement, std::array{domains.c_str(), codes.c_str()},
      [tier, batch = std::move(batch), done = std::move(done)](const PostgresRows* rows) mutable {
        answer_batch(batch, tier, rows);
        done(rows != nullptr);
      });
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
  const auto end = queue.questions.begin() + std::ssize(batch);
  std::transform(queue.questions.begin(), end, batch.begin(),
                 [](const Queued& queued) { return queued.question; });
  queue.questions.erase(queue.questions.begin(), end);
  const auto adapt = [this, &limit = queue.batch_limit, asked = batch.size(),
                      timeout_ms = connection.timeout_ms(),
                      sent_at = clock_.steady_ms()](bool has_replied) {
    has_replied ? limit.succeeded(asked, clock_.steady_ms() - sent_at, timeout_ms) : limit.failed();
  };
  look_up_batch(connection, tier, std::move(batch), adapt);
}

}  // namespace edgelink
