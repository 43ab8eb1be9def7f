#include "create-service/links/links.hpp"

#include "common/code.hpp"
#include "create-service/base/json.hpp"
#include "create-service/keys/keys.hpp"
#include "create-service/links/create/idempotency_keys.hpp"
#include "create-service/links/link_edits.hpp"
#include "create-service/links/link_fields.hpp"
#include "create-service/links/link_metrics.hpp"
#include "create-service/links/log/link_outbox.hpp"

namespace edgelink {

namespace {

constexpr std::int64_t kLinksPerStatement = 1000;

// Of edits that race for one link, one wins in every round.
constexpr int kMaxEditAttempts = 100;

// A stored reply is what a front end answered, so it has the link in the form of link_json(), alone
// or among others.
void erase_from_reply(Json& reply, const Link& link) {
  if (!reply.is_structured()) return;
  if (reply.contains("code") && reply["code"] == link.code &&
      reply.value("domain", Json()) == link.domain) {
    reply.update({{"url", nullptr},
                  {"title", nullptr},
                  {"tags", Json::array()},
                  {"expired_url", nullptr},
                  {"rules", Json::array()}});
    return;
  }
  for (Json& part : reply) {
    erase_from_reply(part, link);
  }
}

}  // namespace

Link Links::get(std::string_view domain, std::string_view code, const Caller& caller) const {
  const LinkAddress address = domains_.locate(domain, code);
  std::optional<Link> link;
  if (is_code(address.code)) link = find_link(database_, address.key());
  if (!link || !caller.may_see(link->owner, link->domain))
    throw not_found("there is no link with this code");
  return std::move(*link);
}

LinkPage Links::list(LinkQuery query, const Caller& caller) const {
  if (!caller.admin && (query.owner != caller.owner || query.owner == kEveryOwner)) {
    throw forbidden("only an admin may list another owner's links", "owner");
  }
  if (query.domain) query.domain = domains_.key_of(*query.domain);
  query.domains = caller.domains;
  // A mistyped id must not pass for a key that made nothing.
  if (query.key_id) query.key_id = find_key(database_, *query.key_id).caller.key_id;
  LinkPage page = list_links(database_, query);
  std::vector<LinkKey> keys(page.links.size());
  std::ranges::transform(page.links, keys.begin(), &Link::key);
  page.totals = click_totals(database_, keys);
  return page;
}

// No lock is held while the policy is asked. The write instead requires the revision that was read,
// and if another change came first, the edit is applied to the link as that left it.
Link Links::edit(Link link, const LinkEdit& edit, const Caller& caller,
                 const Attribution& attribution) const {
  throw_if_fault("reason", reason_fault(attribution.reason));
  for (int attempt = 0; attempt < kMaxEditAttempts; ++attempt) {
    const Link edited = apply_edit(link, edit, caller, policy_);
    const Json changes = changes_json(link, edited);
    if (changes.empty()) {
      Connection connection = database_.connection();
      relay_changes(connection, {link.code});
      return link;
    }
    const bool differs = answers_differ(link, edited);
    if (differs && !edit.is_import) check_reputations(edited, policy_);
    const std::string_view event =
        changes.size() == 1 && changes.contains("owner") ? "transfer" : "edit";
    if (auto stored =
            update_link(database_, edited,
                        {event, attribution, json_text(changes), differs && !link.disabled_at})) {
      link_writes.add({event});
      return std::move(*stored);
    }
    link = get(link.domain, link.code, caller);
  }
  throw conflict("the link is being changed by many others at once; try again");
}

Links::Progress Links::transfer(const std::string& from, const std::string& to,
                                const Caller& caller, const Attribution& attribution,
                                std::int64_t limit) const {
  throw_if_fault("reason", reason_fault(attribution.reason));
  check_owner_name(to);
  if (from == to) throw bad_field("to", "must be another owner");
  throw_if_refused(policy_.check_owner(to));
  Progress progress;
  while (!progress.is_complete && progress.links < limit) {
    const std::int64_t moved =
        transfer_links(database_, from, to, caller.domains, attribution, kLinksPerStatement);
    link_writes.add({"transfer"}, moved);
    progress = {progress.links + moved, moved == 0};
  }
  return progress;
}

// The link goes down first, since finding its stored replies may take a while. If that fails,
// erasing it again finishes the work.
Link Links::erase(const Link& link, const Attribution& attribution) const {
  throw_if_fault("reason", reason_fault(attribution.reason));
  if (erase_link(database_, link.key(), attribution)) link_writes.add({"erase"});
  rewrite_replies(database_, owners_of_link(database_, link.key()),
                  "\"code\":" + json_text(link.code), [&](std::string_view body) {
                    Json reply = Json::parse(body);
                    erase_from_reply(reply, link);
                    return json_text(reply);
                  });
  return find_link(database_, link.key()).value();
}

std::size_t Links::change_states(const std::vector<LinkKey>& keys, const StateChange& change,
                                 std::vector<Statement> before) const {
  throw_if_fault("reason", reason_fault(change.attribution.reason));
  const std::size_t changed = change_link_states(database_, keys, change, std::move(before));
  link_writes.add({kind_name(change.kind)}, changed);
  return changed;
}

std::size_t Links::disable(const std::vector<LinkKey>& keys, const Attribution& attribution,
                           std::vector<Statement> before) const {
  return change_states(keys, {ChangeKind::kDisable, attribution}, std::move(before));
}

Links::Progress Links::disable_made_by(const std::string& key_id, const Attribution& attribution,
                                       std::int64_t limit) const {
  Progress progress;
  for (std::vector<Link> page; !progress.is_complete && progress.links < limit;) {
    page = enabled_links_of_key(database_, key_id, page.empty() ? nullptr : &page.back(),
                                kLinksPerStatement);
    std::vector<LinkKey> keys(page.size());
    std::ranges::transform(page, keys.begin(), &Link::key);
    progress = {progress.links + static_cast<std::int64_t>(disable(keys, attribution)),
                std::ssize(page) < kLinksPerStatement};
  }
  relay_all_changes(database_);
  return progress;
}

void Links::remove(const Link& link, const Attribution& attribution) const {
  change_states({link.key()},
                {.kind = ChangeKind::kDisable, .attribution = attribution, .deletes = true});
}

std::size_t Links::undo_disable(const std::vector<LinkKey>& keys, const std::string& disabled_by,
                                const Attribution& attribution) const {
  return change_states(keys, {ChangeKind::kRestore, attribution, disabled_by});
}

Link Links::restore(const Link& link, const Attribution& attribution) const {
  if (link.erased_at) throw conflict("the link has been erased, and cannot be restored");
  if (link.disabled_at && !link.targets().empty()) {
    Link checked = link;
    throw_if_refused(policy_.check_owner(link.owner));
    (link.url.empty() ? check_other_targets : check_targets)(checked, policy_);
    check_reputations(checked, policy_);
  }
  change_states({link.key()}, {ChangeKind::kRestore, attribution});
  return find_link(database_, link.key()).value();
}

}  // namespace edgelink
