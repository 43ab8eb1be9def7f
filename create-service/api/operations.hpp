#pragma once

#include <set>

#include "create-service/api/create_intake.hpp"
#include "create-service/links/find/link_search.hpp"
#include "create-service/links/links.hpp"

namespace edgelink {

// What the front ends for other shorteners' APIs are built on.
struct Operations {
  CreateIntake& intake;
  const LinkCreator& creator;
  const Links& links;
  const Domains& domains;
  Database& database;

  // As Links::get(), but a link that Shlink's API has deleted is missing too.
  Link undeleted_link(std::string_view domain, std::string_view code, const Caller& caller) const {
    Link link = links.get(domain, code, caller);
    if (link.deleted_at) throw not_found("there is no link with this code");
    return link;
  }

  ClickedLink with_clicks(Link link) const {
    const ClickCounts counts = click_totals(database, {link.key()}).front();
    return {std::move(link), counts};
  }
};

// Every link that the caller may see.
inline LinkSelection visible_links_of(const Caller& caller) {
  LinkSelection selection{.domains = caller.domains};
  if (!caller.admin) selection.owner = caller.owner;
  return selection;
}

// The short domains that the caller may use.
inline std::vector<Domain> domains_of(const Caller& caller, const Domains& domains) {
  std::vector<Domain> usable = domains.all();
  if (!caller.domains) return usable;
  const std::set<std::string_view> keys(caller.domains->begin(), caller.domains->end());
  std::erase_if(usable, [&](const Domain& domain) { return !keys.contains(domain.key); });
  return usable;
}

// Other shorteners have no default domain for a key. One that is confined to a domain means that.
inline std::string implied_domain(const Caller& caller) {
  return caller.domains && caller.domains->size() == 1 ? caller.domains->front() : "";
}

}  // namespace edgelink
