#include "create-service/links/links.hpp"

#include "common/code.hpp"
#include "create-service/base/crypto.hpp"
#include "create-service/base/json.hpp"
#include "create-service/keys/keys.hpp"
#include "create-service/links/find/link_counts.hpp"
#include "create-service/links/link_json.hpp"

namespace edgelink {
namespace {

// Of edits that race for one link, one wins in every round.
constexpr int kMaxEditAttempts = 100;

void require_admin(const Caller& caller, Scope scope) {
  if (!caller.admin) throw forbidden("this needs an admin key").coded("needs_admin");
  caller.require(scope);
}

Attribution attributed_to(const Caller& caller, const std::string& reason) {
  throw_if_fault("reason", reason_fault(reason));
  return {caller.owner, reason};
}

// {"field": {"old": ..., "new": ...}}, for each field that differs in link_json(). The state is
// left out, since it only follows from the others.
Json changes_between(const Json& before, const Json& after) {
  Json changes = Json::object();
  for (const auto& [name, value] : after.get_ref<const Json::object_t&>()) {
    if (name != "state" && value != before[name])
      changes[name] = {{"old", before[name]}, {"new", value}};
  }
  return changes;
}

}  // namespace

Link Links::get(std::string_view domain, std::string_view code, const Caller& caller,
                Scope scope) const {
  caller.require(scope);
  const LinkAddress address = domains_.locate(domain, code);
  std::optional<Link> link;
  if (is_code(address.code)) link = find_link(database_, address.key());
  if (!link || !caller.may_see(link->owner, link->domain))
    throw not_found("there is no link with this code");
  return std::move(*link);
}

LinkPage Links::list(LinkFilter filter, const std::optional<std::string>& domain,
                     const ListPaging& paging, const Caller& caller) const {
  caller.require(Scope::kRead);
  if (!caller.admin && filter.owner != caller.owner)
    throw forbidden("only an admin may list another owner's links", "owner");
  filter.domains = caller.domains;
  if (domain) filter.keep_domain(domains_.key_of(*domain));
  // A mistyped id must not pass for an API key that made nothing.
  if (filter.key_id) find_key(database_, *filter.key_id);
  return list_links(database_, filter, paging);
}

Json Links::history(LinkKey key) const {
  return link_history(database_, key);
}

Headers Links::take_write(const Caller& caller) const {
  caller.require(Scope::kEdit);
  if (caller.key_id.empty()) return {};  // a command
  throw_if_refused(policy_.check_owner(caller.owner));
  return limiter_(caller);
}

// No lock is held while the policy is asked. The write instead requires the revision that was read,
// and if another change came first, the edit is applied to the link as that left it.
Links::Edited Links::edit(Link link, const LinkEdit& edit, const Caller& caller,
                          const std::string& reason) const {
  const Attribution attribution = attributed_to(caller, reason);
  const Headers rate_limits = take_write(caller);
  for (int attempt = 0; attempt < kMaxEditAttempts; ++attempt) {
    const Link edited = apply_edit(link, edit, caller, policy_);
    const Json changes = changes_between(link_json(link, domains_), link_json(edited, domains_));
    if (changes.empty()) {
      confirm_links(database_, {link.key()});
      return {link, rate_limits};
    }
    const bool differs = answers_differ(link, edited);
    if (differs && !edit.is_import) check_reputations(edited, policy_);
    const bool changes_answer = differs && !link.disabled_at;
    if (auto stored = update_link(database_, edited, changes, attribution, changes_answer))
      return {std::move(*stored), rate_limits};
    link = get(link.domain, link.code, caller, Scope::kEdit);
  }
  throw conflict("the link is being changed by many others at once; try again");
}

void Links::disable(const Link& link, const Caller& caller, const std::string& reason,
                    bool deletes) const {
  caller.require(Scope::kDisable);
  disable_link(database_, link.key(), attributed_to(caller, reason), caller.admin, deletes);
}

Link Links::restore(const Link& link, const Caller& caller, const std::string& reason) const {
  require_admin(caller, Scope::kDisable);
  if (link.erased_at) throw conflict("the link has been erased, and cannot be restored");
  if (link.disabled_at && !link.targets().empty()) {
    Link checked = link;
    throw_if_refused(policy_.check_owner(link.owner));
    check_targets(checked, policy_, /*url_was_dropped=*/link.url.empty());
    check_reputations(checked, policy_);
  }
  restore_links(database_, {link.key()}, attributed_to(caller, reason), std::nullopt);
  return find_link(database_, link.key()).value();
}

Link Links::erase(const Link& link, const Caller& caller, const std::string& reason) const {
  require_admin(caller, Scope::kDisable);
  erase_link(database_, link.key(), attributed_to(caller, reason));
  return find_link(database_, link.key()).value();
}

BulkOutcome Links::transfer(const std::string& from, const std::string& to, const Caller& caller,
                            const std::string& reason, const BulkRun& run) const {
  require_admin(caller, Scope::kEdit);
  const Attribution attribution = attributed_to(caller, reason);
  check_owner_name(to);
  if (from == to) throw bad_field("to", "must be another owner");
  throw_if_refused(policy_.check_owner(to));
  return transfer_all(database_, {.owner = from, .domains = caller.domains}, to, attribution, run);
}

BulkOutcome Links::disable_made_by(const std::string& key_id, const Caller& caller,
                                   const std::string& reason, const BulkRun& run) const {
  caller.require_every_right();
  return disable_all(database_, {.key_id = key_id}, attributed_to(caller, reason), run);
}

// Half way through, some links have each name. A row in `tag_renames` then tells a retry from a
// rename to a tag that is in use.
std::int64_t Links::rename_tag(const std::string& from, const std::string& to, const Caller& caller,
                               const std::optional<std::string>& owner, const BulkRun& run) const {
  if (tags_fault({to}) != nullptr)
    throw Problem(400, "the new name must be 1 to 100 bytes of text", "newName");
  take_write(caller);
  LinkFilter filter = visible_links_of(caller, Scope::kEdit);
  if (caller.admin) filter.owner = owner;
  const Params rename{Bytes{sha256(json_text(
      Json::array({json_or_null(filter.owner), json_or_null(filter.domains), from, to})))}};
  const auto is_in_use = [&](const std::string& tag) {
    filter.with_tags = {{tag}};
    return count_links(database_, filter) > 0;
  };
  if (database_.query("SELECT FROM tag_renames WHERE hash = $1", rename).empty()) {
    if (!is_in_use(from)) throw not_found("no link has this tag").coded("tag_not_found");
    if (from == to) return 0;
    if (is_in_use(to)) throw conflict("the new name is a tag already").coded("tag_conflict");
    database_.query("INSERT INTO tag_renames VALUES ($1) ON CONFLICT DO NOTHING", rename);
  }
  filter.with_tags = {{from}};
  const std::int64_t renamed = replace_tags(database_, filter, to, caller.owner, run).links;
  database_.query("DELETE FROM tag_renames WHERE hash = $1", rename);
  return renamed;
}

void Links::remove_tags(const std::vector<std::string>& tags, const Caller& caller) const {
  take_write(caller);
  LinkFilter filter = visible_links_of(caller, Scope::kEdit);
  filter.with_tags = {tags};
  if (!tags.empty()) replace_tags(database_, filter, std::nullopt, caller.owner, {});
}

}  // namespace edgelink
