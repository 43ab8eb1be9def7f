#include "nginx-module/lookup/log_follower.hpp"

#include <algorithm>

namespace edgelink {
namespace {

using Phase = LogPosition::Phase;

// A lease is one number: its end time, and in the low bits the holder's process id.
constexpr int kProcessIdBits = 22;
constexpr std::int64_t kProcessIdMask = (1 << kProcessIdBits) - 1;

// Whether the server has the last change that the zone applied, or may have pruned it.
bool continues_from(const PollRequest& request, const PollReply& reply) {
  return reply.has_cursor_row || request.after_seq <= reply.pruned_through;
}

}  // namespace

bool LogFollower::hold_lease(std::int64_t length_ms, std::int64_t grace_ms) noexcept {
  const std::int64_t now = clock_.steady_ms();
  const std::int64_t me = process_id_ & kProcessIdMask;
  std::int64_t lease = zone_.log().lease;
  const bool held_by_another =
      lease != 0 && (lease & kProcessIdMask) != me && now < (lease >> kProcessIdBits) + grace_ms;
  return !held_by_another &&
         zone_.log().lease.compare_exchange_strong(lease, (now + length_ms) << kProcessIdBits | me);
}

PollRequest LogFollower::next_request(std::size_t max_changes) const noexcept {
  const LogPosition& log = zone_.log();
  const std::int64_t epoch = log.epoch;
  const Phase phase = log.phase;
  return {.after_seq = phase == Phase::kEmpty ? 0 : log.cursor.load(),
          .revocations_only = phase != Phase::kReady,
          .epoch = epoch,
          .sent_at_ms = clock_.steady_ms(),
          .max_changes = max_changes,
          .newest_read_seq = log.newest_read_seq,
          .last_ticket = zone_.known_codes().last_ticket()};
}

LogFollower::Applied LogFollower::apply(const PollRequest& request,
                                        const PollReply& reply) noexcept {
  LogPosition& log = zone_.log();
  const PollRequest current = next_request(request.max_changes);
  if (request.epoch != current.epoch || request.after_seq != current.after_seq ||
      request.revocations_only != current.revocations_only) {
    return {};  // another worker moved on while this reply was on its way
  }

  Applied applied;
  if (log.phase == Phase::kEmpty) {
    if (!start_over(request, reply)) return {};
  } else if (const char* fault = find_broken_history(request, reply)) {
    log.phase = Phase::kEmpty;
    log.lineage.store(reply.lineage);
    zone_.cache().clear();
    counters_.zone_resets.add();
    return {.poll_again = true, .warning = fault};
  } else if (!log.lineage.includes(reply.lineage.timeline, reply.head_seq) ||
             !continues_from(request, reply)) {
    return {};  // a replica that lags, or that has another history
  } else if (reply.pruned_through > request.after_seq) {
    raise_to(log.floor, reply.pruned_through);
    zone_.known_codes().load_again(reply.pruned_through);
    zone_.cache().clear();
    applied.warning =
        "the change log was pruned past this edge; every link will be looked up again";
  }

  applied.poll_again = reply.changes.size() >= request.max_changes;
  const std::int64_t through = applied.poll_again ? reply.changes.back().seq : reply.head_seq;
  raise_to(log.polled_through, through);
  applied.revoked = apply_changes(reply.changes);
  if (request.revocations_only) zone_.known_codes().load_again(through);
  std::int64_t cursor = request.after_seq;
  if (log.cursor.compare_exchange_strong(cursor, through) && !applied.poll_again) {
    Phase loading = Phase::kLoadingRevocations;
    log.phase.compare_exchange_strong(loading, Phase::kReady);
    log.has_been_ready = true;
    if (reply.from_primary) raise_to(log.caught_up_at_ms, request.sent_at_ms);
    // A replaced primary may still claim the role. If a lookup has seen a newer head than this
    // server has, there are links that it does not know.
    if (reply.from_primary && through >= request.newest_read_seq) {
      zone_.known_codes().answer_through(request.last_ticket);
    }
  }
  return applied;
}

// Returns why the zone must start over, or null. If the server is on a new timeline that has all
// that the zone has seen, the zone moves to it.
const char* LogFollower::find_broken_history(const PollRequest& request,
                                             const PollReply& reply) noexcept {
  constexpr const char* kLacksChanges =
      "the primary lacks changes that this edge had seen; the zone was emptied";
  LogPosition& log = zone_.log();
  const Lineage own = log.lineage.load();
  if (reply.lineage.timeline == own.timeline) {
    return reply.from_primary && !continues_from(request, reply) ? kLacksChanges : nullptr;
  }
  // A replica may lag, or follow a copy. So it counts only if its history goes on from the cursor.
  const std::int64_t shared = own.shared_through(reply.lineage);
  const bool has_gone_on = request.after_seq <= shared && shared < reply.head_seq;
  if (!reply.from_primary && !has_gone_on) return nullptr;
  if (reply.lineage.database_id != own.database_id) {
    return "this is another database; the zone was emptied";
  }
  // An answer can be newer than the last poll. While the lineage is closed, the zone takes none.
  log.lineage.close();
  if (std::max(request.after_seq, log.newest_read_seq.load()) > shared) return kLacksChanges;
  log.lineage.store(reply.lineage);
  return nullptr;
}

// False if another worker has begun it.
bool LogFollower::start_over(const PollRequest& request, const PollReply& reply) noexcept {
  LogPosition& log = zone_.log();
  std::int64_t epoch = request.epoch;
  if (!log.epoch.compare_exchange_strong(epoch, epoch + 1)) return false;
  if (log.lineage.database_id() != 0) {
    zone_.cache().clear();
    zone_.revocations().clear();
  }
  log.floor = reply.pruned_through;
  zone_.saved().seq = 0;
  log.polled_through = 0;
  log.newest_read_seq = 0;
  zone_.known_codes().forget_seqs();
  // A replica that lags may still be on an ancestor, and does not know where that was left.
  if (reply.from_primary || !log.lineage.includes(reply.lineage.timeline, reply.head_seq)) {
    log.lineage.store(reply.lineage);
  }
  log.cursor = 0;
  log.phase = Phase::kLoadingRevocations;
  return true;
}

bool LogFollower::apply_changes(const std::vector<LoggedChange>& changes) noexcept {
  using Effect = LoggedChange::Effect;
  bool revoked = false;
  bool may_have_new_links = false;
  for (const LoggedChange& change : changes) {
    may_have_new_links |=
        change.effect == Effect::kImported || change.effect == Effect::kDomainsChanged;
    if (change.effect == Effect::kImported) zone_.known_codes().add_import(change.seq, change.key);
    if (change.effect != Effect::kCreated && change.effect != Effect::kRevoked) continue;
    const HashedKey key = zone_.hashed(change.key);
    zone_.known_codes().add(key.hash);
    if (change.effect == Effect::kRevoked) {
      // This comes first, so an outdated answer is either dropped below or refused later.
      zone_.revocations().add(key.hash, change.seq);
      revoked = true;
    }
    zone_.cache().drop(key, change.effect == Effect::kRevoked);
  }
  if (may_have_new_links) zone_.cache().drop_all_missing();
  counters_.changes_applied.add(changes.size());
  return revoked;
}

}  // namespace edgelink
