#include "create-service/links/domains/domain_changes.hpp"

#include <fmt/format.h>

#include <thread>

#include "create-service/base/json.hpp"
#include "create-service/keys/keys.hpp"

namespace edgelink {
namespace {

constexpr Duration kDomainRefreshInterval{200};
constexpr std::size_t kMaxDomainOwners = 1000;

Problem no_such_domain() {
  return not_found("there is no such short domain").coded("unknown_domain");
}

Domain& stored_domain(DomainsByKey& stored, const std::string& key) {
  const auto found = stored.find(key);
  if (found == stored.end()) throw no_such_domain();
  return found->second;
}

// Copies only what was edited, so that two edits of one domain do not undo each other.
void copy_edited(const Domain& before, const Domain& after, Domain& stored) {
  const auto copy = [&](auto field) {
    if (after.*field != before.*field) stored.*field = after.*field;
  };
  copy(&Domain::base_url);
  copy(&Domain::ignore_case);
  copy(&Domain::owners);
  for (const auto& [name, url] : kDomainFallbacks) {
    copy(url);
  }
}

// Edges serve a domain's links under `www.` plus its names too, unless that name is listed. So
// giving it to the domain `key` would break those links, and let others claim their codes.
void check_www_is_free(const DomainsByKey& stored, Connection& connection, const std::string& host,
                       const std::string& key) {
  if (!host.starts_with("www.")) return;
  const std::string bare = host.substr(4);
  for (const auto& [its_key, domain] : stored) {
    if (its_key == key || (domain.host != bare && !domain.aliases.contains(bare))) continue;
    if (!domain_has_links(connection, its_key)) return;
    throw conflict(
        fmt::format("{} serves the links of {}, so it can only be an alias of that", host, bare),
        "base_url")
        .coded("domain_has_links");
  }
}

}  // namespace

std::optional<Refusal> check_fallback(const LinkPolicy& policy, const Domain& domain,
                                      std::string& url) {
  if (auto refusal = policy.check_target(std::string(url), url)) return refusal;
  if (!is_web_target(url) || !leads_under(domain.base_url, split_target(url))) return std::nullopt;
  return Refusal{400, "url", "own_domain", "must not lead to the domain itself"};
}

void DomainChanges::prepare(const Caller& caller) const {
  caller.require_every_right();
  domains.publish(false);
}

const Domain& DomainChanges::named(std::string_view host) const {
  const Domain* domain = domains.find(domains.key_of(host));
  if (domain == nullptr) throw no_such_domain();
  return *domain;
}

// The policy may wait on the network, so this comes before the transaction.
Domain DomainChanges::checked_edit(const Domain& before, const Edit& edit) const {
  Domain domain = before;
  edit(domain);
  if (domain.base_url != before.base_url) {
    const Domain moved = domain_at("base_url", domain.base_url);
    if (moved.host != domain.host) throw bad_field("base_url", "must keep the host " + domain.host);
    if (domain.from_settings && moved.base_url != before.base_url)
      throw conflict("this domain's URL is in the settings; change it there", "base_url");
    domain.base_url = moved.base_url;
  }
  if (domain.owners) {
    if (domain.owners->size() > kMaxDomainOwners)
      throw bad_field("owners", "may list at most 1000");
    std::ranges::for_each(*domain.owners, check_owner_name);
  }
  for (const auto& [name, field] : kDomainFallbacks) {
    std::optional<std::string>& url = domain.*field;
    if (!url || url == before.*field) continue;
    auto refusal = check_fallback(policy, domain, *url);
    if (!refusal) refusal = policy.check_reputation({*url}).front();
    if (refusal) throw refusal->problem(name);
  }
  return domain;
}

// The pause lets a script use a new domain at once, through any instance. No link's safety rests on
// it: the transaction that makes a link checks its domain.
void DomainChanges::store(const std::function<void(DomainsByKey&, Connection&)>& edit) const {
  if (edit_domains(database, edit)) std::this_thread::sleep_for(kDomainRefreshInterval * 5 / 2);
  domains.refresh();
}

std::vector<Domain> DomainChanges::add(const std::vector<std::string>& base_urls,
                                       const Caller& caller, const Edit& edit) const {
  prepare(caller);
  std::vector<Domain> added(base_urls.size());
  std::ranges::transform(base_urls, added.begin(), [&](const std::string& base_url) {
    return checked_edit(domain_at("base_url", base_url), edit);
  });
  store([&](DomainsByKey& stored, Connection& connection) {
    for (Domain& domain : added) {
      if (!stored.contains(domain.key))
        check_www_is_free(stored, connection, domain.host, domain.key);
      const auto [row, is_new] = stored.emplace(domain.key, domain);
      if (is_new) continue;
      if (!domains.is_retired(row->second))
        throw conflict(domain.host + " is a short domain already", "base_url")
            .coded("domain_exists");
      // One that has left the settings keeps its links, and what was set for it.
      copy_edited({}, domain, row->second);
      row->second.from_settings = false;
      domain = row->second;
    }
  });
  return added;
}

Domain DomainChanges::add_aliases(std::string_view host, const std::vector<std::string>& base_urls,
                                  const Caller& caller) const {
  prepare(caller);
  const std::string key = named(host).key;
  store([&](DomainsByKey& stored, Connection& connection) {
    for (const std::string& base_url : base_urls) {
      const Domain alias = domain_at("base_url", base_url);
      if (domain_has_links(connection, alias.host)) {
        throw conflict(alias.host + " has links of its own", "base_url").coded("domain_has_links");
      }
      check_www_is_free(stored, connection, alias.host, key);
      Domain& domain = stored_domain(stored, key);
      for (const auto& [name, url] : kDomainFallbacks) {
        if (!(domain.*url) || !leads_under(alias.base_url, split_target(*(domain.*url)))) continue;
        throw conflict(std::string("the domain's ") + name + " leads to " + alias.host +
                           ", and would loop; change it first",
                       "base_url")
            .coded("own_domain");
      }
      domain.aliases[alias.host] = alias.base_url;
    }
  });
  return named(host);
}

Domain DomainChanges::set(std::string_view host, const Caller& caller, const Edit& edit) const {
  prepare(caller);
  const Domain& before = named(host);
  const Domain after = checked_edit(before, edit);
  store([&](DomainsByKey& stored, Connection& /*connection*/) {
    copy_edited(before, after, stored_domain(stored, before.key));
  });
  return named(host);
}

void DomainChanges::remove(std::string_view host, const Caller& caller) const {
  prepare(caller);
  const Domain& domain = named(host);
  store([&](DomainsByKey& stored, Connection& /*connection*/) {
    if (stored_domain(stored, domain.key).aliases.erase(host_name(host)) > 0) return;
    if (domain.from_settings) throw conflict("this domain is in the settings; take it out there");
    stored.erase(domain.key);
  });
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
  Json json{{"domain", domain.key},
            {"host", domain.host},
            {"base_url", domain.base_url},
            {"default", domain.key.empty()},
            {"ignore_case", domain.ignore_case},
            {"owners", json_or_null(domain.owners)},
            {"aliases", Json::array()}};
  for (const auto& [alias, base_url] : domain.aliases) {
    json["aliases"].push_back(alias);
  }
  for (const auto& [name, url] : kDomainFallbacks) {
    json[name] = json_or_null(domain.*url);
  }
  return json;
}

}  // namespace edgelink
