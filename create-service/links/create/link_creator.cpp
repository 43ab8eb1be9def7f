#include "create-service/links/create/link_creator.hpp"

#include <set>

#include "create-service/links/create/code_assignment.hpp"
#include "create-service/links/link_metrics.hpp"
#include "create-service/links/log/change_log.hpp"
#include "create-service/links/log/link_outbox.hpp"
#include "create-service/links/rules.hpp"

namespace edgelink {
namespace {

constexpr int kDeadlockAttempts = 4;
constexpr std::string_view kLockTimedOut = "55P03";

using KeyName = std::pair<std::string, std::string>;
using RepliesByKey = std::map<KeyName, StoredReply>;

KeyName name_of(const IdempotencyKey& key) {
  return {key.owner, key.key};
}

// Claims the batches' keys, and returns the replies that some already have.
RepliesByKey claim_batch_keys(PipelinedTransaction& transaction,
                              const std::vector<CreateBatch>& batches, Duration lifetime) {
  std::set<KeyName> names;
  std::vector<IdempotencyKey> keys;
  for (const CreateBatch& batch : batches) {
    if (batch.key && names.insert(name_of(*batch.key)).second) keys.push_back(*batch.key);
  }
  RepliesByKey replies;
  if (keys.empty()) return replies;
  for (StoredReply& reply :
       stored_replies(transaction.run({claim_keys(keys, lifetime), find_replies(keys)}))) {
    KeyName name = name_of(reply.key);
    replies.emplace(std::move(name), std::move(reply));
  }
  return replies;
}

// Claiming keys first costs a round trip and a second version of each row, and nearly every key is
// new. So keys go in last, with their replies, unless a link locks an alias or a target: a retry
// takes those locks after its key, and the two orders would deadlock. A large batch claims first
// too, or its retry would write every link before it found the key taken.
bool can_insert_keys_last(const std::vector<CreateBatch>& batches) {
  return std::ranges::all_of(batches, [](const CreateBatch& batch) {
    return batch.links.size() <= kMaxOptimisticLinks &&
           std::ranges::none_of(batch.links,
                                [](const NewLink& link) { return link.is_alias || link.reuse; });
  });
}

std::vector<std::string_view> reused_codes(const CreateBatch& batch) {
  std::vector<std::string_view> codes;
  for (const NewLink& link : batch.links) {
    if (link.outcome == NewLink::Outcome::kReused) codes.emplace_back(link.link.code);
  }
  return codes;
}

}  // namespace

// The server must give up on a lock before we give up on the server, or it would go on waiting, and
// hold a connection.
LinkCreator::LinkCreator(const Settings& settings, Database& database, const Domains& domains,
                         const LinkPolicy& policy)
    : database_(database),
      domains_(domains),
      policy_(policy),
      generator_(settings),
      key_lifetime_(settings.duration("links.idempotency_ttl")),
      longest_lock_wait_(settings.duration("postgres_timeout") * 4 / 5) {}

Link LinkCreator::create(LinkDraft draft, const Caller& caller) {
  CreateBatch batch{.links = {check(std::move(draft), caller)}};
  screen(batch.links);
  NewLink made = std::move(write(batch).links.front());
  if (made.problem) throw Problem(*made.problem);
  return std::move(made.link);
}

void LinkCreator::screen(std::vector<NewLink>& links) const {
  if (policy_.reputation_service().empty()) return;
  std::vector<std::string_view> targets;
  for (const NewLink& link : links) {
    if (link.is_pending()) std::ranges::copy(link.link.targets(), std::back_inserter(targets));
  }
  const auto all_refusals = policy_.check_reputation(targets);
  std::span refusals(all_refusals);
  for (NewLink& link : links) {
    if (!link.is_pending()) continue;
    const std::size_t count = 1 + link.link.rules.size();
    if (const auto problem = first_refusal(link.link, refusals.first(count))) link.refuse(*problem);
    refusals = refusals.subspan(count);
  }
}

CreateBatch LinkCreator::write(const CreateBatch& batch) {
  for (int attempt = 1;; ++attempt) {
    try {
      CreateBatch written = std::move(write_group({batch}, longest_lock_wait_).front());
      if (written.needs_confirming) confirm(written);
      return written;
    } catch (const SqlError& error) {
      if (error.is_conflict() && attempt < kDeadlockAttempts) continue;
      if (error.is_conflict() || error.state == kLockTimedOut) throw Unavailable(error.what());
      throw;
    }
  }
}

std::vector<CreateBatch> LinkCreator::write_group(std::vector<CreateBatch> batches,
                                                  Duration lock_timeout) {
  try {
    write_once(batches, lock_timeout, true);
  } catch (const SqlError& error) {
    if (!error.is_unique_violation()) throw;
    for (CreateBatch& batch : batches) {
      for (NewLink& link : batch.links) {
        if (link.outcome == NewLink::Outcome::kCreated) link.outcome = NewLink::Outcome::kPending;
      }
    }
    write_once(batches, lock_timeout, false);
  }
  return batches;
}

void LinkCreator::confirm(const CreateBatch& written) const {
  Connection connection = database_.connection();
  if (written.is_retry) return relay_changes_in_reply(connection, written.reply->body);
  relay_changes(connection, reused_codes(written));
}

void LinkCreator::write_once(std::vector<CreateBatch>& batches, Duration lock_timeout,
                             bool optimistic) {
  Connection connection = database_.connection();
  PipelinedTransaction transaction(connection, lock_timeout);
  const bool keys_last = optimistic && can_insert_keys_last(batches);
  RepliesByKey replies;
  if (!keys_last) replies = claim_batch_keys(transaction, batches, key_lifetime_);

  // A batch is a retry if its key has a reply, or is about to get one from a batch ahead of it.
  std::vector<NewLink*> links;
  for (CreateBatch& batch : batches) {
    batch.is_retry = batch.key && !replies.try_emplace(name_of(*batch.key)).second;
    for (NewLink& link : batch.links) {
      if (!batch.is_retry && link.is_pending()) links.push_back(&link);
    }
  }
  const CodeAssignment codes{transaction, generator_, policy_, domains_};
  if (!optimistic || !codes.insert_optimistically(links)) codes.insert_or_reuse(links);

  std::vector<StoredReply> new_replies;
  for (CreateBatch& batch : batches) {
    if (!batch.key) continue;
    StoredReply& reply = replies.at(name_of(*batch.key));
    if (!batch.is_retry) {
      reply.key = *batch.key;
      batch.compose_reply(batch.links, reply);
      new_replies.push_back(reply);
    }
    batch.reply = reply;
  }
  std::vector<Change> changes;
  for (const NewLink* made : links) {
    if (made->outcome != NewLink::Outcome::kCreated) continue;
    changes.push_back(
        {made->is_alias || has_short_code(*made) ? ChangeKind::kAlias : ChangeKind::kCreate,
         made->link.key()});
  }
  if (!new_replies.empty()) {
    transaction.defer(keys_last ? insert_replies(new_replies, key_lifetime_)
                                : store_replies(new_replies));
  }
  const bool has_outbox = commit_and_log(transaction, changes, longest_lock_wait_);
  for (CreateBatch& batch : batches) {
    batch.needs_confirming = has_outbox && (batch.is_retry || !reused_codes(batch).empty());
  }

  create_group_links.observe(static_cast<double>(links.size()));
  link_writes.add({"create"}, changes.size());
}

std::optional<StoredReply> LinkCreator::earlier_reply(const IdempotencyKey& key) const {
  Connection connection = database_.connection();
  auto replies = stored_replies(connection.batch({find_replies({key})}).front());
  if (replies.empty()) return std::nullopt;
  relay_changes_in_reply(connection, replies.front().body);
  return std::move(replies.front());
}

void LinkCreator::check_counter_key() const {
  if (!generator_.uses_counter()) return;
  Connection connection = database_.connection();
  generator_.check_key(connection);
}

}  // namespace edgelink
