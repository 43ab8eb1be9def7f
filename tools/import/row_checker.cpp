#include <fmt/core.h>

#include <algorithm>

#include "common/code.hpp"
#include "common/link_record.hpp"
#include "common/text.hpp"
#include "create-service/links/domains/domain_changes.hpp"
#include "tools/import/import_run.hpp"

namespace edgelink {
namespace {

// In the order of kDomainFallbacks.
constexpr std::array kFallbackFields{Field::kDomainRootUrl, Field::kDomainNotFoundUrl,
                                     Field::kDomainExpiredUrl};

// Earlier exports have no base URL.
Domain new_domain(ImportRun& run, const std::string& key, const SourceRow& row) {
  const std::string& base_url = row[Field::kDomainBaseUrl];
  Domain domain = domain_at("domain_base_url", base_url.empty() ? "https://" + key : base_url);
  if (domain.key != key) throw bad_field("domain_base_url", "must be on the domain " + key);
  domain.ignore_case = parse_flag(row[Field::kIgnoreCase]).value_or(false);
  run.warnings.say({"domain", key},
                   "{0} is not one of the short domains, so the import adds it. To move its links "
                   "instead, pass --domain {0}=NEW",
                   key);
  return domain;
}

void take_fallbacks(ImportRun& run, const SourceRow& row, Domain& domain) {
  for (std::size_t i = 0; i < kFallbackFields.size(); ++i) {
    const auto& [name, member] = kDomainFallbacks[i];
    const std::string& typed = row[kFallbackFields[i]];
    if (typed.empty()) continue;
    std::string url = typed;
    const std::optional<Refusal> refusal = check_fallback(run.policy, domain, url);
    const std::string fault = mentions(typed, "{DOMAIN} {ORIGINAL_PATH}") ? "has a placeholder"
                              : refusal                                   ? refusal->detail
                              : (domain.*member).value_or(url) != url
                                  ? "differs from the one that is set here"
                                  : "";
    if (fault.empty()) {
      domain.*member = url;
    } else {
      const std::string subject = fmt::format("the {} of {}", name, domain.host);
      run.warnings.say({"fallback", subject}, "{} is not imported: {} {}", subject,
                       quoted_cell(typed), fault);
    }
  }
}

// Stores the domain if the database lacks it, and gives it the row's fallbacks where it has none.
void prepare_domain(ImportRun& run, const std::string& key, const SourceRow& row) {
  // Where --domain merges several domains into one, that cannot have the fallbacks of them all.
  const bool has_fallbacks =
      (!run.namer.merges_domains() || row[Field::kDomain].empty()) &&
      std::ranges::any_of(kFallbackFields, [&](Field field) { return !row[field].empty(); });
  // The default domain takes links even before a service has stored it.
  if (!has_fallbacks && (key.empty() || !run.prepared_domains.insert(key).second)) return;
  const Domain* const known = run.domains.find(key);
  if (known != nullptr && !known->from_settings && !has_fallbacks) return;
  Domain domain = known != nullptr ? *known : new_domain(run, key, row);
  // The policy may ask the database, so it comes before the transaction.
  if (has_fallbacks) take_fallbacks(run, row, domain);
  if (!run.choices.writes()) return;
  edit_domains(run.database, [&](DomainsByKey& all, Connection&) {
    Domain& stored = all.emplace(key, domain).first->second;
    for (const auto& [name, member] : kDomainFallbacks) {
      if (!(stored.*member)) stored.*member = domain.*member;
    }
  });
  run.domains.refresh();
}

// An edge takes final punctuation for the end of a sentence, so it looks /sale! up as sale.
std::string_view code_at_the_edge(std::string_view code) {
  const std::string_view stem = code.substr(0, code.find_last_not_of(".,;:!)'*") + 1);
  if (stem.size() == code.size()) return code;
  const std::optional<RequestedCode> requested = code_in_path(code);
  return requested && !requested->preview && requested->code == stem ? stem : code;
}

// Gives the link its domain and code. Returns why it cannot have them, or nothing.
std::string take_name(const ImportRun& run, LinkName name, ImportedLink& imported, Time now) {
  if (!name.fault.empty()) return std::move(name.fault);
  Link& link = imported.link;
  link.domain = std::move(name.domain);
  imported.printed_code = std::move(name.code);
  link.code = run.domains.stored_code(link.domain, code_at_the_edge(imported.printed_code));
  if (link.forward_path &&
      std::ranges::count(link.code, '/') >= static_cast<int>(kMaxForwardingSegments)) {
    return fmt::format("code {} has too many segments to forward a path", quoted_cell(link.code));
  }
  const std::optional<Refusal> refusal = run.policy.check_code(link.code, CodeOrigin::kImport);
  if (!refusal) return {};
  // A link that was exported, or is disabled or expired, has its code already and must keep it.
  const bool is_reserved = refusal->reason == "reserved_alias";
  if (is_reserved && (run.choices.allow_reserved || imported.from_own_export || is_gone(link, now)))
    return {};
  return fmt::format("code {} {}{}", quoted_cell(imported.printed_code), refusal->detail,
                     is_reserved ? ". To keep it, pass --allow-reserved" : "");
}

bool is_trimmed(const ImportedLink& imported) {
  return imported.link.code.size() != imported.printed_code.size();
}

// Says where the link will not work quite as it did at its source.
void warn_of_differences(ImportRun& run, const SourceRow& row, const ImportedLink& imported) {
  const Link& link = imported.link;
  const auto warn = [&](std::string_view kind, std::string_view text) {
    const std::string line = std::to_string(row.line);
    run.warnings.say({kind, line}, "line {}: code {} {}", line, quoted_cell(imported.printed_code),
                     text);
  };
  if (is_trimmed(imported)) {
    warn("trimmed",
         "is stored without its last punctuation, which edges ignore, so it works as printed");
  }
  if (row.warning != nullptr) warn("pattern", row.warning);
  if (imported.may_be_cut) {
    warn("cut", "leads to " + link.url +
                    ", which ends the file without a line end. Check that the file was not cut "
                    "there");
  }
  if (has_separate_accents(link.code) || has_separate_accents(row[Field::kUrl])) {
    run.warnings.say({"accents"},
                     "line {} writes accents as separate characters (NFD) in its code or target, "
                     "which are kept exactly; typed the usual way, they are another address",
                     row.line);
  }
  const char* const caseless_source = run.format == Format::kDub     ? "Dub by default"
                                      : run.format == Format::kNginx ? "an NGINX map"
                                      : parse_flag(row[Field::kIgnoreCase]).value_or(false)
                                          ? "the exported domain"
                                          : nullptr;
  if (caseless_source != nullptr && !run.domains.ignores_case(link.domain)) {
    run.warnings.say({"case", link.domain},
                     "{} ignores letter case, but here each code works only as the file spells "
                     "it. To change that: edgelink domains set {} --ignore-case",
                     caseless_source,
                     link.domain.empty() ? run.domains.find({})->host : link.domain);
  }
  if (row.merges_queries && run.format != Format::kDub && !link.domain.empty()) {
    run.warnings.say(
        {"shlink domains", link.domain},
        "Shlink also answers its default domain's codes on {0}, but edgelink does not. If such "
        "links are in use, import once more with --domain default={0}",
        link.domain);
  }
}

void check_row(ImportRun& run, const SourceRow& row, Time now, Batch& batch) {
  const std::int64_t version =
      row.is_own_export() ? parse_count(row[Field::kExportVersion]).value_or(0) : 0;
  if (version > kCurrentExportVersion) {
    throw InputError(fmt::format(
        "line {} is from an export of version {}, but this edgelink reads version {}. Upgrade it",
        row.line, version, kCurrentExportVersion));
  }
  if (row.is_domain || row.is_own_export()) {
    const LinkName place = run.namer.domain_of(row);
    if (place.fault.empty()) prepare_domain(run, place.domain, row);
    if (row.is_domain) return;
  }
  if (!row.fault.empty()) return batch.rejects.push_back({row.line, row.fault, row.text});
  ImportedLink imported;
  try {
    imported = read_link(run, row, now);
  } catch (const Problem& problem) {
    return batch.rejects.push_back({row.line, problem.what(), row.text});
  }
  for (LinkName& name : run.namer.names_in(row)) {
    if (std::string fault = take_name(run, std::move(name), imported, now); !fault.empty()) {
      batch.reject(imported, std::move(fault));
      continue;
    }
    if (!row.is_own_export()) prepare_domain(run, imported.link.domain, row);
    warn_of_differences(run, row, imported);
    (is_trimmed(imported) || !imported.hops.empty() ? batch.deferred : batch.links)
        .push_back(imported);
    // A row's total goes to its first link, so that sums stay right.
    imported.clicks = 0;
  }
}

}  // namespace

Batch check_rows(ImportRun& run, const std::vector<SourceRow>& rows) {
  // A later row may show how an earlier one's dates are read.
  for (const SourceRow& row : rows) {
    for (const Field field :
         {Field::kCreatedAt, Field::kExpiresAt, Field::kDisabledAt, Field::kStartsAt,
          Field::kEditedAt, Field::kErasedAt, Field::kHiddenAt}) {
      if (row.fault.empty() && !row[field].empty()) run.dates.observe(row[field], row.line);
    }
  }
  // Rows without a creation date get their batch's time. With one time for a whole import, the
  // indexes that list links by date would be written at random places rather than at their end.
  const Time now = current_time();
  Batch batch;
  batch.links.reserve(rows.size());
  for (const SourceRow& row : rows) {
    check_row(run, row, now, batch);
  }
  return batch;
}

}  // namespace edgelink
