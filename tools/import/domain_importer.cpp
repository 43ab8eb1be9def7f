#include "tools/import/domain_importer.hpp"

#include <fmt/core.h>

#include "create-service/links/domains/domain_changes.hpp"
#include "tools/import/text/cells.hpp"

namespace edgelink {
namespace {

// In the order of kDomainFallbacks.
constexpr std::array kFallbackFields{Field::kDomainRootUrl, Field::kDomainNotFoundUrl,
                                     Field::kDomainExpiredUrl};

// Earlier exports have no base URL.
Domain new_domain(const std::string& key, const std::string& base_url) {
  Domain domain = domain_at("domain_base_url", base_url.empty() ? "https://" + key : base_url);
  if (domain.key != key) throw bad_field("domain_base_url", "must be on the domain " + key);
  return domain;
}

}  // namespace

void DomainImporter::take_fallbacks(const SourceRow& row, Domain& domain) {
  for (std::size_t i = 0; i < kFallbackFields.size(); ++i) {
    const auto& [name, member] = kDomainFallbacks[i];
    const std::string& typed = row[kFallbackFields[i]];
    if (typed.empty()) continue;
    std::string url = typed;
    const std::optional<Refusal> refusal = check_fallback(policy_, domain, url);
    const std::string fault = mentions(typed, "{DOMAIN} {ORIGINAL_PATH}") ? "has a placeholder"
                              : refusal                                   ? refusal->detail
                              : (domain.*member).value_or(url) != url
                                  ? "differs from the one that is set here"
                                  : "";
    if (fault.empty()) {
      domain.*member = url;
    } else {
      const std::string subject = fmt::format("the {} of {}", name, domain.host);
      warnings_.add({"fallback", subject},
                    fmt::format("{} is not imported: {} {}", subject, quoted_cell(typed), fault));
    }
  }
}

void DomainImporter::prepare(const std::string& key, const SourceRow& row, bool takes_fallbacks) {
  takes_fallbacks = takes_fallbacks && std::ranges::any_of(kFallbackFields, [&](Field field) {
                      return !row[field].empty();
                    });
  // The default domain takes links even before a service has stored it.
  if (!takes_fallbacks && (key.empty() || !stored_.insert(key).second)) return;
  const Domain* const known = domains_.find(key);
  if (known != nullptr && !known->from_settings && !takes_fallbacks) return;
  Domain domain = known != nullptr ? *known : new_domain(key, row[Field::kDomainBaseUrl]);
  if (known == nullptr) {
    domain.ignore_case = parse_flag(row[Field::kIgnoreCase]).value_or(false);
    warnings_.add({"domain", key},
                  key +
                      " is not one of the short domains, so the import adds it. To move its links "
                      "instead, pass --domain " +
                      key + "=NEW");
  }
  // The policy may ask the database, so it comes before the transaction.
  if (takes_fallbacks) take_fallbacks(row, domain);
  if (database_ == nullptr) return;
  edit_domains(*database_, [&](DomainsByKey& all, Connection&) {
    Domain& stored = all.emplace(key, domain).first->second;
    for (const auto& [name, member] : kDomainFallbacks) {
      if (!(stored.*member)) stored.*member = domain.*member;
    }
  });
  domains_.refresh();
}

}  // namespace edgelink
