#pragma once

#include <set>
#include <string>

#include "create-service/links/domains/domains.hpp"
#include "create-service/links/link_policy.hpp"
#include "tools/import/formats/source_row.hpp"
#include "tools/import/text/warnings.hpp"

namespace edgelink {

// Gets the short domains ready for an import's links.
class DomainImporter {
 public:
  // Without a database, as in a dry run, it only warns.
  DomainImporter(Database* database, const Domains& domains, const LinkPolicy& policy,
                 Warnings& warnings)
      : database_(database), domains_(domains), policy_(policy), warnings_(warnings) {}

  // Stores the domain if the database lacks it. It takes each of the row's fallbacks that it has
  // none for, if `takes_fallbacks`.
  void prepare(const std::string& key, const SourceRow& row, bool takes_fallbacks);

 private:
  void take_fallbacks(const SourceRow& row, Domain& domain);

  Database* database_;
  const Domains& domains_;
  const LinkPolicy& policy_;
  Warnings& warnings_;
  std::set<std::string> stored_;
};

}  // namespace edgelink
