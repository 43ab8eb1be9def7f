#pragma once

#include "create-service/base/jobs.hpp"
#include "create-service/base/json_fwd.hpp"
#include "create-service/links/domains/domain_table.hpp"
#include "create-service/links/domains/domains.hpp"

namespace edgelink {

// Adds and changes short domains. Each operation returns once every running instance knows of it.
// A refusal is a Problem.
struct DomainChanges {
  Database& database;
  const Domains& domains;

  std::vector<Domain> add(const std::vector<std::string>& base_urls, bool ignore_case) const;

  // A new base URL keeps the host, since that is in print.
  Domain set(std::string_view host, const std::optional<std::string>& base_url,
             std::optional<bool> ignore_case) const;

  // Only one without links: an edge gives an unlisted host the default domain's links.
  void remove(std::string_view host) const;

 private:
  void store(const std::vector<Domain>& changed, const std::vector<Domain>& before) const;
};

// The job that follows changes to the table. It first publishes the settings' domains, in case the
// service started while the database was down.
Job domains_job(const Domains& domains);

// As the API and --json show it.
Json domain_json(const Domain& domain);

}  // namespace edgelink
