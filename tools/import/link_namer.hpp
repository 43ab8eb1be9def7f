#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/links/domains/domains.hpp"
#include "tools/import/formats/source_row.hpp"
#include "tools/import/text/warnings.hpp"

namespace edgelink {

struct LinkName {
  std::string domain;
  std::string code;
  std::string fault;

  bool operator==(const LinkName&) const = default;
};

// Works out which domains and codes a row stands for.
class LinkNamer {
 public:
  // A rule is "NEW" for every link, or "OLD=NEW"; "default" is the default domain. Throws a Problem
  // if NEW is not configured.
  LinkNamer(const Domains& domains, const std::vector<std::string>& rules, Warnings& warnings);

  // At least one. The codes have not been checked.
  std::vector<LinkName> names_in(const SourceRow& row);

  // For a row that is a domain, or a link of our own export.
  LinkName domain_of(const SourceRow& row);
  // Whether --domain puts every link on one domain.
  bool merges_domains() const { return for_all_.has_value(); }

 private:
  enum class Origin { kShortLink, kColumn, kOwnExport };

  LinkName name(std::string_view host, Origin origin, std::string_view code, bool is_path);
  LinkName own_name(const SourceRow& row);
  LinkName place(std::string_view host, Origin origin);

  const Domains& domains_;
  Warnings& warnings_;
  std::optional<std::string> for_all_;
  std::map<std::string, std::string, std::less<>> renamed_;
  std::string other_default_host_;  // a host of the source whose links go to the default domain
};

}  // namespace edgelink
