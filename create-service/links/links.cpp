#include "create-service/links/links.hpp"

#include "common/code.hpp"
#include "create-service/links/link_fields.hpp"
#include "create-service/links/link_metrics.hpp"

namespace edgelink {

Link Links::get(std::string_view domain, std::string_view code, const Caller& caller) const {
  const std::string domain_key = domains_.key_of(domain);
  std::optional<Link> link;
  if (is_code(code)) link = find_link(database_, {domain_key, code});
  if (!link || !caller.may_see(*link)) throw not_found("there is no link with this code");
  return std::move(*link);
}

LinkPage Links::list(LinkQuery query, const Caller& caller) const {
  if (!caller.admin && (query.owner != caller.owner || query.owner == kEveryOwner)) {
    throw forbidden("only an admin may list another owner's links", "owner");
  }
  if (query.domain) query.domain = domains_.key_of(*query.domain);
  LinkPage page = list_links(database_, query);
  std::vector<LinkKey> keys(page.links.size());
  std::ranges::transform(page.links, keys.begin(), &Link::key);
  page.totals = click_totals(database_, keys);
  return page;
}

std::size_t Links::change_state(Connection& connection, ChangeKind kind,
                                const std::vector<LinkKey>& keys, const Attribution& attribution) {
  throw_if_fault("reason", reason_fault(attribution.reason));
  const std::size_t changed = change_link_states(connection, kind, keys, attribution);
  link_writes.add({kind_name(kind)}, changed);
  return changed;
}

std::size_t Links::disable(const std::vector<LinkKey>& keys, const Attribution& attribution) const {
  Connection connection = database_.connection();
  return change_state(connection, ChangeKind::kDisable, keys, attribution);
}

std::size_t Links::restore_unchecked(const std::vector<LinkKey>& keys,
                                     const Attribution& attribution) const {
  Connection connection = database_.connection();
  return change_state(connection, ChangeKind::kRestore, keys, attribution);
}

Link Links::restore(const Link& link, const Attribution& attribution) const {
  if (link.disabled_at && !link.url.empty()) {
    std::string target;
    throw_if_refused(policy_.check_owner(link.owner));
    throw_if_refused(policy_.check_target(link.url, target));
    throw_if_refused(policy_.check_reputation({link.url}).front());
  }
  restore_unchecked({link.key()}, attribution);
  return find_link(database_, link.key()).value();
}

}  // namespace edgelink
