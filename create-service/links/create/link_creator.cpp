#include "create-service/links/create/link_creator.hpp"

#include <set>

#include "create-service/base/json_fields.hpp"
#include "create-service/keys/keys.hpp"
#include "create-service/links/link_fields.hpp"
#include "create-service/links/link_metrics.hpp"
#include "create-service/links/log/change_log.hpp"

namespace edgelink {
namespace {

constexpr int kWriteAttempts = 4;
constexpr std::string_view kLockTimedOut = "55P03";
constexpr std::string_view kApiKeyRevoked = "EL002";  // from require_api_keys()

}  // namespace

// The server must give up on a lock before we give up on the server, or it would go on waiting, and
// hold a connection.
LinkCreator::LinkCreator(const Settings& settings, Database& database, const Domains& domains,
                         const LinkPolicy& policy)
    : database_(database),
      domains_(domains),
      policy_(policy),
      generator_(settings),
      idempotency_keys_{database, domains, settings.duration("links.idempotency_ttl")},
      longest_lock_wait_(settings.duration("postgres_timeout") * 4 / 5) {}

Link LinkCreator::create(LinkDraft draft, const Caller& caller) {
  CreateBatch batch{.links = {check(std::move(draft), caller)}};
  screen(batch.links);
  NewLink made = std::move(write(std::move(batch)).links.front());
  if (made.problem) throw Problem(*made.problem);
  return std::move(made.link);
}

NewLink LinkCreator::check(LinkDraft draft, const Caller& caller) const {
  caller.require(Scope::kCreate);
  const Domain& domain = domains_.listed(draft.link.domain);
  if (!caller.may_use(domain.key) || !(caller.admin || domain.is_open_to(caller.owner))) {
    throw forbidden("this key may not create links on that domain", "domain")
        .coded("domain_not_allowed");
  }
  NewLink wanted{.link = std::move(draft.link),
                 .is_alias = draft.alias.has_value(),
                 .reuse = draft.reuse,
                 .may_read = caller.has(Scope::kRead)};
  Link& link = wanted.link;
  link.domain = domain.key;
  link.code = domains_.stored_code(domain.key, draft.alias.value_or(""));
  link.owner = caller.owner;
  if (!caller.key_id.empty()) link.key_id = caller.key_id;
  if (link.expires_at && *link.expires_at <= current_time())
    throw bad_field("expires_at", "is in the past");
  check_fields(link);
  if (draft.length) {
    wanted.code_length =
        integer_field("length", draft.length, kMinGeneratedCodeLength, kMaxGeneratedCodeLength);
    if (draft.alias)
      throw bad_field("length", "is for generated codes, and cannot go with an alias");
  }

  throw_if_refused(policy_.check_owner(caller.owner));
  check_targets(link, policy_);
  if (draft.alias) {
    throw_if_refused(policy_.check_code(
        *draft.alias, caller.admin ? CodeOrigin::kAdminAlias : CodeOrigin::kAlias));
  }
  return wanted;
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
    const std::size_t count = link.link.targets().size();
    if (const auto problem = first_refusal(link.link, refusals.first(count))) link.refuse(*problem);
    refusals = refusals.subspan(count);
  }
}

CreateBatch LinkCreator::write(CreateBatch batch) {
  for (int attempt = 1;; ++attempt) {
    try {
      return std::move(write_group({batch}, longest_lock_wait_).front());
    } catch (const SqlError& error) {
      if (error.state == kApiKeyRevoked) throw unauthorised("the API key has been revoked");
      if (error.state == kLockTimedOut) throw Unavailable(error.what());
      if (!error.is_conflict() && error.state != kDomainChanged) throw;
      if (attempt == kWriteAttempts) throw Unavailable(error.what());
      if (error.state == kDomainChanged) follow_domains(batch);
    }
  }
}

// The links were checked against a list of domains that the table no longer matches. Or a domain of
// the settings has yet to be copied there.
void LinkCreator::follow_domains(CreateBatch& batch) const {
  domains_.publish(false);
  for (NewLink& wanted : batch.links) {
    if (!wanted.is_pending()) continue;
    Link& link = wanted.link;
    link.code = domains_.stored_code(link.domain, link.code);
    if (domains_.find(link.domain) == nullptr)
      wanted.refuse(bad_field("domain", "is no longer a short domain").coded("unknown_domain"));
  }
}

std::vector<CreateBatch> LinkCreator::write_group(std::vector<CreateBatch> batches,
                                                  Duration lock_timeout) {
  Connection connection = database_.connection();
  Transaction transaction(connection, begin_write(lock_timeout));
  idempotency_keys_.claim(transaction, batches);
  std::vector<NewLink*> links;
  for (CreateBatch& batch : batches) {
    for (NewLink& link : batch.links) {
      if (!batch.is_retry && link.is_pending()) links.push_back(&link);
    }
  }
  insert_or_reuse(transaction, links);
  IdempotencyKeys::store(transaction, batches);

  WrittenLinks written{.log_lock_timeout = longest_lock_wait_};
  std::set<std::string_view> key_ids;
  for (const NewLink* each : links) {
    if (each->outcome == NewLink::Outcome::kReused) written.found.push_back(each->link.key());
    if (each->outcome != NewLink::Outcome::kCreated) continue;
    // A CDN may hold a 404 for a code that somebody chose, or that is short enough to be guessed.
    const bool is_guessable = each->is_alias || has_short_code(*each);
    written.inserted.push_back(
        {is_guessable ? ChangeKind::kAlias : ChangeKind::kCreate, each->link.key()});
    if (each->link.key_id) key_ids.insert(*each->link.key_id);
  }
  transaction.defer({"SELECT require_api_keys($1::text[])",
                     {std::vector(key_ids.begin(), key_ids.end())},
                     /*is_prepared=*/true});
  commit_and_log(transaction, written);
  create_group_links.observe(static_cast<double>(links.size()));
  link_writes.add({"create"}, written.inserted.size());
  return batches;
}

}  // namespace edgelink
