#pragma once

#include <set>

#include "create-service/api/create_intake.hpp"
#include "create-service/clicks/link_search.hpp"
#include "create-service/links/domains/domain_changes.hpp"
#include "create-service/links/links.hpp"

namespace edgelink {

// What the front ends for other shorteners' APIs are built on. It must outlive their routes.
struct Operations {
  CreateIntake& intake;
  const LinkCreator& creator;
  const Links& links;
  const Domains& domains;
  Database& database;
  const DomainChanges& domain_changes;

  // As Links::get(), but a link that Shlink's API has deleted is missing too.
  Link undeleted_link(std::string_view domain, std::string_view code, const Caller& caller,
                      Scope scope = Scope::kRead) const {
    Link link = links.get(domain, code, caller, scope);
    if (link.deleted_at) throw not_found("there is no link with this code");
    return link;
  }

  ClickedLink with_clicks(Link link) const {
    const ClickCounts counts = click_totals(database, {link.key()}).front();
    return {std::move(link), counts};
  }

  // A key that may only create learns no more of an existing link than its short URL.
  ClickedLink shown_to(const Caller& caller, Link existing) const {
    if (caller.has(Scope::kRead)) return with_clicks(std::move(existing));
    existing.title.reset();
    existing.tags.clear();
    return {.link = std::move(existing)};
  }
};

// The short domains that the caller may use.
inline std::vector<Domain> domains_of(const Caller& caller, const Domains& domains) {
  std::vector<Domain> usable = domains.all();
  if (!caller.domains) return usable;
  const std::set<std::string_view> keys(caller.domains->begin(), caller.domains->end());
  std::erase_if(usable, [&](const Domain& domain) { return !keys.contains(domain.key); });
  return usable;
}

// The domain of a request that names none: the API key's only one, or else the default.
inline std::string implied_domain(const Caller& caller) {
  return caller.domains && caller.domains->size() == 1 ? caller.domains->front() : "";
}

// Shlink's REST API, under /rest. docs/reference/other-apis.md says how much of it works.
namespace shlink {
extern const Dialect kDialect;
std::vector<Route> routes(const Operations& operations);
}  // namespace shlink

// YOURLS's API, at /yourls-api.php. With `unique_urls`, a URL gets only one keyword.
namespace yourls {
extern const Dialect kDialect;
std::vector<Route> routes(const Operations& operations, bool unique_urls);
}  // namespace yourls

}  // namespace edgelink
