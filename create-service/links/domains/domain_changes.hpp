#pragma once

#include "create-service/base/jobs.hpp"
#include "create-service/base/json_fwd.hpp"
#include "create-service/keys/caller.hpp"
#include "create-service/links/domains/domains.hpp"
#include "create-service/links/link_policy.hpp"

namespace edgelink {

// Normalises one of the domain's fallbacks, and checks it in memory. The domain need not be listed
// yet.
std::optional<Refusal> check_fallback(const LinkPolicy& policy, const Domain& domain,
                                      std::string& url);

// Adds and changes short domains, for a caller with every right. Each operation blocks until the
// running instances have had time to hear of it. A refusal is a Problem.
struct DomainChanges {
  // May set a domain's base URL, fallbacks, owners and case. It is called once for each domain.
  using Edit = std::function<void(Domain&)>;

  Database& database;
  const Domains& domains;
  const LinkPolicy& policy;

  std::vector<Domain> add(
      const std::vector<std::string>& base_urls, const Caller& caller,
      const Edit& edit = [](Domain&) {}) const;

  // Gives the domain other names.
  Domain add_aliases(std::string_view host, const std::vector<std::string>& base_urls,
                     const Caller& caller) const;

  // A new base URL keeps the host, since that is in print.
  Domain set(std::string_view host, const Caller& caller, const Edit& edit) const;

  // An alias, or a domain without links.
  void remove(std::string_view host, const Caller& caller) const;

 private:
  void prepare(const Caller& caller) const;
  const Domain& named(std::string_view host) const;
  Domain checked_edit(const Domain& before, const Edit& edit) const;
  void store(const std::function<void(DomainsByKey&, Connection&)>& edit) const;
};

// The job that follows changes to the table. It first publishes the settings' domains, in case the
// service started while the database was down.
Job domains_job(const Domains& domains);

// As the API and --json show it.
Json domain_json(const Domain& domain);

}  // namespace edgelink
