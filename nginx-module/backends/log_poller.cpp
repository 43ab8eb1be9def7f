#include "nginx-module/backends/log_poller.hpp"

#include <array>
#include <string>

namespace edgelink {
namespace {

// Two branches, so that one plan can use the index of revocations or the primary key. Their fixed
// limits have the planner read in index order, which lets the outer one stop early.
constexpr const char* kPollSql = R"(
SELECT head.database_id, head.seq, (SELECT NOT pg_is_in_recovery()), head.pruned_through,
       EXISTS (SELECT FROM link_changes WHERE seq = $1::bigint),
       (SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint),
       change.seq, change.kind::text, change.domain, change.code
FROM (SELECT * FROM link_log_head WHERE only_row OFFSET 0) head
LEFT JOIN ((SELECT seq, kind, domain, code FROM link_changes
            WHERE NOT $2::boolean AND seq > $1 ORDER BY seq LIMIT 5000)
           UNION ALL
           (SELECT seq, kind, domain, code FROM link_changes
            WHERE $2 AND seq > $1 AND kind IN ('disable', 'restore') ORDER BY seq LIMIT 5000)
           LIMIT $3) change ON true
ORDER BY change.seq)";
static_assert(LogPoller::kMaxChanges == 5000);
constexpr std::array kPollProbe{"9223372036854775807", "f", "1"};
constexpr PostgresStatement kPollStatement{"change log", kPollSql, kPollProbe};

enum PollColumn {
  kPrunedThrough = PostgresRows::kFirstOwnColumn,
  kHasCursorRow,
  kClock,
  kChangeSeq,
  kChangeKind,
  kChangeDomain,
  kChangeCode
};

// How late the holder may be before another worker takes over.
constexpr std::int64_t kLeaseSlackMs = 50;
// A worker that has lost the lease keeps its connections this long, in case it wins it back.
constexpr std::int64_t kKeepConnectionsMs = 10'000;

LoggedChange::Effect effect_of(std::string_view kind) {
  if (kind == "disable" || kind == "restore") return LoggedChange::Effect::kRevoked;
  if (kind == "import") return LoggedChange::Effect::kImported;
  if (kind == "tick") return LoggedChange::Effect::kNone;
  // Dropping the key's entry is safe for any other kind, even one that a later release adds.
  return LoggedChange::Effect::kCreated;
}

PollReply reply_in(const PostgresRows& rows) {
  PollReply reply{.database_id = rows.database_id(),
                  .head_seq = rows.head_seq(),
                  .from_primary = rows.from_primary(),
                  .pruned_through = rows.number(0, kPrunedThrough).value_or(0),
                  .has_cursor_row = rows.number(0, kHasCursorRow) == 1,
                  .clock_us = rows.number(0, kClock).value_or(0)};
  for (int row = 0; row < rows.count(); ++row) {
    if (const auto seq = rows.number(row, kChangeSeq)) {
      reply.changes.push_back({*seq,
                               effect_of(rows.text(row, kChangeKind)),
                               {rows.text(row, kChangeDomain), rows.text(row, kChangeCode)}});
    }
  }
  return reply;
}

}  // namespace

LogPoller::LogPoller(EventLoop& loop, const BackendConfig& config, Zone& zone,
                     std::function<void(bool)> on_progress)
    : loop_(loop),
      config_(config),
      zone_(zone),
      on_progress_(std::move(on_progress)),
      follower_(zone, loop.counters, loop.clock, ngx_pid) {
  tick_.set(0);
}

LogPoller::~LogPoller() {
  if (holds_lease_) follower_.hold_lease(0);
}

void LogPoller::tick() {
  const std::int64_t interval = config_.poll_interval_ms;
  const std::int64_t now = loop_.clock.steady_ms();
  tick_.set(interval);
  // An exiting worker yields to any other, and polls only a zone that a reload has left behind.
  holds_lease_ = ngx_exiting != 0 ? follower_.hold_lease(0, interval + kLeaseSlackMs)
                                  : follower_.hold_lease(interval + kLeaseSlackMs);
  due_ = holds_lease_;
  if (holds_lease_) {
    held_lease_at_ms_ = now;
    if (!pool_) {
      pool_.emplace(PostgresContext{loop_, kPollStatement, config_.postgres_timeout_ms,
                                    [this] { poll_soon_.post(); }},
                    config_.postgres, zone_.log());
    }
    poll_if_due();
  } else if (!polling_ && now - held_lease_at_ms_ > kKeepConnectionsMs) {
    pool_.reset();
  }
}

void LogPoller::poll_if_due() {
  if (!due_ || polling_ || !pool_) return;
  PostgresConnection* connection =
      pool_->idle(pool_->accepts(Tier::kPrimary) ? Tier::kPrimary : Tier::kReplica);
  if (connection == nullptr) return;

  const PollRequest request = follower_.next_request(page_.value());
  const std::string after_seq = std::to_string(request.after_seq);
  const std::string limit = std::to_string(request.max_changes);
  PostgresConnection::Done done = [this, request](const PostgresRows* rows) {
    polling_ = false;
    rows != nullptr ? on_rows(request, *rows) : page_.failed();
  };
  due_ = false;
  polling_ = true;
  connection->run(
      std::array{after_seq.c_str(), request.revocations_only ? "t" : "f", limit.c_str()},
      std::move(done));
}

void LogPoller::on_rows(const PollRequest& request, const PostgresRows& rows) {
  const LogFollower::Applied applied = follower_.apply(request, reply_in(rows));
  page_.succeeded(rows.count(), loop_.clock.steady_ms() - request.sent_at_ms,
                  config_.postgres_timeout_ms);
  due_ |= applied.poll_again;
  if (applied.warning != nullptr) warnings_.fault(applied.warning);
  on_progress_(applied.revoked);
}

}  // namespace edgelink
