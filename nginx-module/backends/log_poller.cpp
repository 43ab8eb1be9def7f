#include "nginx-module/backends/log_poller.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "common/domain_list.hpp"
#include "common/text.hpp"

namespace edgelink {
namespace {

// The first row has the head, and each further row a change. Every edge reads every change, so
// repeating the head's columns beside each would double what a fleet costs the primary.
//
// One plan must serve both for all changes and for revocations only ($2), which have an index each.
// So there are two branches. Their fixed limits make the planner read in index order, so that the
// outer limit ends the reading early.
constexpr const char* kPollSql = R"(
SELECT database_id, seq, NOT pg_is_in_recovery(), timeline, pruned_through,
       EXISTS (SELECT FROM link_changes WHERE seq = $1::bigint), lineage::text,
       CASE WHEN $4::boolean THEN edge_domain_list() END,
       -1::bigint AS change_seq, NULL::link_change_kind, NULL::text, NULL::text
FROM link_log_head WHERE only_row
UNION ALL
SELECT NULL::bigint, NULL::bigint, NULL::boolean, NULL::bigint, NULL::bigint, NULL::boolean,
       NULL::text, NULL::text, seq, kind, domain, code
FROM ((SELECT seq, kind, domain, code FROM link_changes
       WHERE NOT $2::boolean AND seq > $1 ORDER BY seq LIMIT 5000)
      UNION ALL
      (SELECT seq, kind, domain, code FROM link_changes
       WHERE $2 AND seq > $1 AND kind NOT IN ('create', 'alias', 'import', 'purge', 'tick')
       ORDER BY seq LIMIT 5000)
      ORDER BY seq LIMIT $3) change
ORDER BY change_seq)";
static_assert(LogPoller::kMaxChanges == 5000);
constexpr std::array kPollProbe{"9223372036854775807", "f", "1", "f"};
constexpr PostgresStatement kPollStatement{"change log", kPollSql, kPollProbe};

enum PollColumn {
  kPrunedThrough = PostgresRows::kFirstOwnColumn,
  kHasCursorRow,
  kLineage,
  kDomainList,
  kChangeSeq,
  kChangeKind,
  kChangeDomain,
  kChangeCode
};

// How late the holder may be before another worker takes over.
constexpr std::int64_t kLeaseSlackMs = 50;
// An import's change lists over a hundred codes, and the worker serves nobody while it applies
// them. After a poll that brought more than this, the next asks for fewer changes.
constexpr std::size_t kCodeBytesInAPoll = 200'000;
// While requests wait for a poll, this bounds both their wait and what they cost the primary.
constexpr std::int64_t kPollForWaitersMs = 50;
// A worker that has lost the lease keeps its connections this long, in case it wins it back.
constexpr std::int64_t kKeepConnectionsMs = 10'000;

LoggedChange::Effect effect_of(std::string_view kind) {
  using enum LoggedChange::Effect;
  if (kind == "create" || kind == "alias") return kCreated;
  if (kind == "import") return kImported;
  if (kind == "domains") return kDomainsChanged;
  // Revoking is safe for any kind, even one that a later release adds.
  return kind == "tick" ? kNone : kRevoked;
}

PollReply reply_in(const PostgresRows& rows) {
  PollReply reply{.lineage = Lineage::parse(rows.text(0, kLineage)),
                  .head_seq = rows.head_seq(),
                  .from_primary = rows.from_primary(),
                  .pruned_through = rows.number(0, kPrunedThrough).value_or(0),
                  .has_cursor_row = rows.number(0, kHasCursorRow) == 1};
  for (int row = 1; row < rows.count(); ++row) {
    reply.changes.push_back({rows.number(row, kChangeSeq).value(),
                             effect_of(rows.text(row, kChangeKind)),
                             {rows.text(row, kChangeDomain), rows.text(row, kChangeCode)}});
  }
  return reply;
}

}  // namespace

LogPoller::LogPoller(EventLoop& loop, const BackendConfig& config, Zone& zone,
                     PostgresLinks& lookups, std::function<void(std::string_view)> on_domains,
                     std::function<void(bool)> on_progress)
    : loop_(loop),
      config_(config),
      zone_(zone),
      lookups_(lookups),
      on_domains_(std::move(on_domains)),
      on_progress_(std::move(on_progress)),
      follower_(zone, loop.counters, loop.clock, ngx_pid) {
  lookups_.before_dispatch = [this] { poll_if_due(); };
  tick_.set(0);
}

LogPoller::~LogPoller() {
  lookups_.before_dispatch = {};
  if (holds_lease_) follower_.hold_lease(0);
}

void LogPoller::tick() {
  const std::int64_t interval = config_.poll_interval_ms;
  const std::int64_t now = loop_.clock.steady_ms();
  tick_.set(interval);
  // A worker that is exiting, or that cannot reach the primary, polls only if no other one does.
  const bool yields = ngx_exiting != 0 || !(lookups_.pool().accepts(Tier::kPrimary) ||
                                            (pool_ && pool_->accepts(Tier::kPrimary)));
  holds_lease_ = yields ? follower_.hold_lease(0, interval + kLeaseSlackMs)
                        : follower_.hold_lease(interval + kLeaseSlackMs);
  due_ = holds_lease_;
  // The holder may die between seeing a change of domains and reading them.
  if (!holds_lease_) domains_due_at_ms_ = 0;
  if (holds_lease_) {
    held_lease_at_ms_ = now;
    if (!pool_) {
      pool_.emplace(PostgresContext{loop_, kPollStatement, config_.postgres_timeout_ms,
                                    [this] { poll_soon_.post(); },
                                    [this] {
                                      due_ = holds_lease_;
                                      poll_soon_.post();
                                    }},
                    config_.postgres, zone_.log());
    }
    poll_if_due();
    if (zone_.known_codes().capacity() > 0) waiters_tick_.set(kPollForWaitersMs);
  } else if (!polling_ && now - held_lease_at_ms_ > kKeepConnectionsMs) {
    pool_.reset();
  }
}

// The requests may be another worker's, which has no way to wake this one.
void LogPoller::poll_for_waiters() {
  if (!holds_lease_) return;
  waiters_tick_.set(kPollForWaitersMs);
  const KnownCodes& known = zone_.known_codes();
  due_ |= known.last_answered_ticket() < known.last_ticket() &&
          zone_.log().is_polling(loop_.clock.steady_ms());
  poll_if_due();
}

// A server at its max_connections may refuse the poller while lookups still have their connection.
// That one then serves both. Null if the connection to use is busy, or if there is none.
PostgresConnection* LogPoller::idle_connection() {
  // A replaced primary may accept the poller before the new one does, and must not be polled.
  const PostgresConnection* own = pool_->primary();
  const PostgresConnection* shared = lookups_.pool().primary();
  if (own != nullptr && shared != nullptr && &own->server() != &shared->server() &&
      shared->is_ahead_of(*own)) {
    return lookups_.pool().idle(Tier::kPrimary);
  }
  for (const Tier tier : {Tier::kPrimary, Tier::kReplica}) {
    for (PostgresPool* pool : {&*pool_, &lookups_.pool()}) {
      if (pool->accepts(tier)) return pool->idle(tier);
    }
  }
  return nullptr;
}

void LogPoller::poll_if_due() {
  if (!due_ || polling_ || !pool_) return;
  PostgresConnection* connection = idle_connection();
  if (connection == nullptr) return;

  const PollRequest request = follower_.next_request(page_.value());
  const std::string after_seq = std::to_string(request.after_seq);
  const std::string limit = std::to_string(request.max_changes);
  const bool with_domains = request.revocations_only || request.sent_at_ms >= domains_due_at_ms_;
  PostgresConnection::Done done = [this, request, with_domains](const PostgresRows* rows) {
    polling_ = false;
    rows != nullptr ? on_rows(request, with_domains, *rows) : page_.failed();
  };
  due_ = false;
  polling_ = true;
  connection->run(kPollStatement,
                  std::array{after_seq.c_str(), request.revocations_only ? "t" : "f", limit.c_str(),
                             with_domains ? "t" : "f"},
                  std::move(done));
}

void LogPoller::on_rows(const PollRequest& request, bool with_domains, const PostgresRows& rows) {
  const PollReply reply = reply_in(rows);
  // Once the cursor has passed a change of domains, a heartbeat says that the edge has applied it.
  // So such a change is applied only from a poll that brings the list, which is published first.
  if (!with_domains && std::ranges::count(reply.changes, LoggedChange::Effect::kDomainsChanged,
                                          &LoggedChange::effect) > 0) {
    domains_due_at_ms_ = 0;
    due_ = true;
    return;
  }
  const auto publish_domains = [&, &log = zone_.log()] {
    if (!log.lineage.includes(rows.timeline(), reply.head_seq) || reply.head_seq < log.cursor)
      return false;
    on_domains_(rows.text(0, kDomainList));
    domains_due_at_ms_ = request.sent_at_ms + kDomainListRefreshMs;
    return true;
  };
  const bool has_domains = !with_domains || publish_domains();
  const LogFollower::Applied applied = follower_.apply(request, reply);
  if (!has_domains) publish_domains();  // the zone may have just moved to the reply's timeline
  std::size_t code_bytes = 0;
  for (const LoggedChange& change : reply.changes) {
    code_bytes += change.key.code.size();
  }
  if (code_bytes > kCodeBytesInAPoll) {
    page_.failed();
  } else {
    page_.succeeded(rows.count(), loop_.clock.steady_ms() - request.sent_at_ms,
                    config_.postgres_timeout_ms + 2 * pool_->round_trip_ms());
  }
  due_ |= applied.poll_again;
  if (applied.warning != nullptr) warnings_.fault(applied.warning);
  on_progress_(applied.revoked);
}

}  // namespace edgelink
