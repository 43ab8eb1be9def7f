#include "create-service/links/domains/domain_changes.hpp"

#include <fmt/format.h>

#include <set>

#include "common/domain_list.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/problem.hpp"

namespace edgelink {
namespace {

constexpr std::int64_t kCodesInRefusal = 20;

// Edges look such a domain's codes up in lower case, so a link with a capital would be lost, or its
// visitors sent to another link.
void refuse_capitals(Database& database, const Domain& domain) {
  std::vector<std::string> codes = codes_with_capitals(database, domain.key, kCodesInRefusal + 1);
  if (codes.empty()) return;
  if (std::ssize(codes) > kCodesInRefusal) codes.back() = "and more";
  throw conflict(
      fmt::format(
          "{} cannot ignore case, since these links have capitals and would stop working: {}",
          domain.host, fmt::join(codes, ", ")),
      "ignore_case");
}

}  // namespace

// Until every instance has heard that a domain ignores case, one may still store a code with a
// capital. So the check is made again after the wait, and the change is then taken back.
void DomainChanges::store(const std::vector<Domain>& changed,
                          const std::vector<Domain>& before) const {
  const auto check = [&] {
    for (const Domain& domain : changed) {
      if (domain.ignore_case) refuse_capitals(database, domain);
    }
  };
  check();
  store_domains(database, changed);
  std::this_thread::sleep_for(kDomainRefreshInterval * 5 / 2);
  try {
    check();
  } catch (const Problem&) {
    store_domains(database, before);
    throw;
  }
  domains.refresh();
}

std::vector<Domain> DomainChanges::add(const std::vector<std::string>& base_urls,
                                       bool ignore_case) const {
  domains.publish(false);
  domains.refresh();
  if (domains.size() + base_urls.size() > kMaxDomains)
    throw conflict("there may be at most 10,000 domains", "base_url");
  std::vector<Domain> added;
  std::set<std::string> hosts;
  for (const std::string& base_url : base_urls) {
    const Domain& domain = added.emplace_back(domain_at("base_url", base_url));
    if (domains.find_host(domain.host) != nullptr || !hosts.insert(domain.host).second) {
      throw conflict(domain.host + " is a short domain already", "base_url");
    }
  }
  const std::vector<Domain> with_case = added;
  for (Domain& domain : added) {
    // One that was retired, and is added again, still has its links.
    domain.ignore_case = ignore_case || domains.ignores_case(domain.key);
  }
  store(added, with_case);
  return added;
}

Domain DomainChanges::set(std::string_view host, const std::optional<std::string>& base_url,
                          std::optional<bool> ignore_case) const {
  domains.publish(false);
  domains.refresh();
  const Domain* known = domains.find(domains.key_of(host));
  if (known == nullptr) throw not_found("there is no such short domain");
  Domain domain = *known;
  if (base_url) {
    const Domain moved = domain_at("base_url", *base_url);
    if (moved.host != domain.host) throw bad_field("base_url", "must keep the host " + domain.host);
    if (domain.from_settings && moved.base_url != domain.base_url)
      throw conflict("this domain's URL is in the settings; change it there", "base_url");
    domain.base_url = moved.base_url;
  }
  domain.ignore_case = ignore_case.value_or(domain.ignore_case);
  if (known->ignore_case && !domain.ignore_case && domain_has_links(database, domain.key)) {
    throw conflict(
        domain.host + " must go on ignoring case, since its links may be printed in capitals",
        "ignore_case");
  }
  if (domain != *known) store({domain}, {*known});
  return domain;
}

void DomainChanges::remove(std::string_view host) const {
  domains.refresh();
  const Domain* domain = domains.find(domains.key_of(host));
  if (domain == nullptr) throw not_found("there is no such short domain");
  if (domain->from_settings) throw conflict("this domain is in the settings; take it out there");
  if (!delete_domain(database, domain->key))
    throw conflict("this domain has links, so it must stay");
  domains.refresh();
}

Job domains_job(const Domains& domains) {
  const auto follow = [&domains, is_published = false](const std::stop_token&) mutable {
    domains.refresh();
    if (!is_published) domains.publish(true);
    is_published = true;
  };
  return {"domains", kDomainRefreshInterval, follow};
}

Json domain_json(const Domain& domain) {
  return {{"domain", domain.key},
          {"host", domain.host},
          {"base_url", domain.base_url},
          {"default", domain.key.empty()},
          {"ignore_case", domain.ignore_case}};
}

}  // namespace edgelink
