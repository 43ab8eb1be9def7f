#include "tools/import/row_checker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "common/code.hpp"
#include "common/link_record.hpp"
#include "common/text.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/urls/target_url.hpp"
#include "create-service/links/link_fields.hpp"
#include "tools/import/text/cells.hpp"

namespace edgelink {
namespace {

std::string value_fault(const SourceRow& row, Field field, std::string_view cause) {
  return fmt::format("{} {} {}", field_name(field), quoted_cell(row[field]), cause);
}

void require_known_version(const SourceRow& row) {
  const std::int64_t version = parse_count(row[Field::kExportVersion]).value_or(0);
  if (version <= kExportVersion) return;
  throw InputError(
      fmt::format("line {} is from an export of version {}, but this edgelink reads "
                  "version {}. Upgrade it",
                  row.line, version, kExportVersion));
}

Json rules_cell(const SourceRow& row) {
  try {
    return parse_json(row[Field::kRules]);
  } catch (const Problem&) {
    throw bad_field("rules", "is not JSON. To import the link without, pass --ignore-column rules");
  }
}

// An edge takes a path's last punctuation for a sentence's, so it looks /sale! up as sale.
std::string_view code_at_the_edge(std::string_view code) {
  const std::string_view stem = code.substr(0, code.find_last_not_of(".,;:!)'*") + 1);
  if (stem.size() == code.size()) return code;
  const std::optional<RequestedCode> requested = code_in_path(code);
  return requested && !requested->preview && requested->code == stem ? stem : code;
}

// A link is often disabled because its target is not allowed, and must keep its code all the same.
// To restore or revive it, the policy is asked.
void normalise_unused_target(std::string& target) {
  const std::string typed = target;
  const std::string scheme = url_scheme(typed);
  const bool is_app_link =
      !scheme.empty() && scheme != "http" && scheme != "https" && !is_forbidden_scheme(scheme);
  throw_if_fault("url", (is_app_link ? normalise_app_link : normalise_target)(typed, target));
}

// The path that a visitor asked for, up to its last slash.
std::string_view source_folder(const SourceRow& row) {
  std::string_view path =
      trimmed_cell(row[row[Field::kCode].empty() ? Field::kShortLink : Field::kCode]);
  if (looks_like_url(path)) path.remove_prefix(path.find("//") + 2);
  if (starts_with_host(path)) take_until(path, '/');
  if (path.starts_with('/')) path.remove_prefix(1);
  return path.substr(0, path.rfind('/') + 1);
}

}  // namespace

TargetFault check_imported_targets(Link& link, const LinkPolicy& policy, Time now) {
  TargetFault fault;
  try {
    check_rule_conditions(link.rules);
    const std::vector<std::string*> targets = targets_of(link);
    for (std::size_t i = 0; i < targets.size(); ++i) {
      const bool is_fallback = link.expired_url && targets[i] == &*link.expired_url;
      if (link.disabled_at || (is_gone(link, now) && !is_fallback)) {
        // Erasure or cleanup may have dropped the link's own.
        const bool is_dropped =
            link.url.empty() && (link.erased_at || link.expires_at.value_or(Time::max()) <= now);
        if (targets[i] != &link.url || !is_dropped) normalise_unused_target(*targets[i]);
        continue;
      }
      const std::optional<Refusal> refusal =
          policy.check_target(std::string(*targets[i]), *targets[i]);
      if (!refusal) continue;
      const std::string field = i < link.rules.size() ? fmt::format("rules[{}].url", i)
                                : is_fallback         ? "expired_url"
                                                      : "url";
      fault.reason = field + ' ' + refusal->detail;
      if (refusal->reason != "own_domain") return {fault.reason};
      fault.short_links.push_back(i);
    }
    // The targets have passed, so this only checks the limit on the rules' size.
    if (fault.reason.empty() && !link.rules.empty() && !is_gone(link, now))
      check_rule_targets(link.rules, policy);
  } catch (const Problem& problem) {
    return {problem.what()};
  }
  return fault;
}

RowChecker::RowChecker(Database* database, const LinkPolicy& policy, const Domains& domains,
                       RowChoices choices, Format format, Warnings& warnings)
    : policy_(policy),
      domains_(domains),
      choices_(std::move(choices)),
      format_(format),
      warnings_(warnings),
      namer_(domains, choices_.domain_rules, warnings),
      domain_importer_(database, domains, policy, warnings),
      dates_(choices_.date_order, choices_.time_zone, warnings) {}

void RowChecker::look_ahead(const SourceRow& row) {
  if (!row.fault.empty()) return;
  for (const Field field :
       {Field::kCreatedAt, Field::kExpiresAt, Field::kDisabledAt, Field::kStartsAt}) {
    if (!row[field].empty()) dates_.observe(row[field], row.line);
  }
}

void RowChecker::check(const SourceRow& row, Batch& batch) {
  if (row.is_domain || !row[Field::kExportVersion].empty()) {
    require_known_version(row);
    const LinkName place = namer_.domain_of(row);
    // One domain cannot have the fallbacks of several.
    const bool is_its_own = !namer_.merges_domains() || row[Field::kDomain].empty();
    if (place.fault.empty()) domain_importer_.prepare(place.domain, row, is_its_own);
    if (row.is_domain) return;
  }
  dates_.assume_offset(row.utc_offset);
  ImportedLink imported{.line = row.line, .row_text = row.text, .stated = row.columns};
  if (std::string fault = read_row(row, imported); !fault.empty()) {
    batch.reject(imported, std::move(fault));
    return;
  }
  for (LinkName& name : namer_.names_in(row)) {
    if (std::string fault = take_name(std::move(name), imported); !fault.empty()) {
      batch.reject(imported, std::move(fault));
      continue;
    }
    domain_importer_.prepare(imported.link.domain, row, false);
    add_link(row, imported, batch);
    // A row's total goes to its first link, so that sums stay right.
    imported.clicks = 0;
  }
}

void RowChecker::add_link(const SourceRow& row, ImportedLink imported, Batch& batch) {
  const Link& link = imported.link;
  const auto warn = [&](std::string_view kind, std::string_view text) {
    const std::string line = std::to_string(row.line);
    warnings_.say({kind, line}, "line {}: code {} {}", line, quoted_cell(imported.printed_code),
                  text);
  };
  const bool is_trimmed = link.code.size() != imported.printed_code.size();
  if (is_trimmed) {
    warn("trimmed",
         "is stored without its last punctuation, which edges ignore, so it works as printed");
  }
  if (row.warning != nullptr) warn("pattern", row.warning);
  if (imported.may_be_cut) {
    warn("cut", fmt::format("leads to {}, which ends the file without a line end. Check that the "
                            "file was not cut there",
                            link.url));
  }
  if (has_separate_accents(link.code) || has_separate_accents(row[Field::kUrl])) {
    warnings_.say({"accents"},
                  "line {} writes accents as separate characters (NFD) in its code or "
                  "target, which are kept exactly; typed the usual way, they are "
                  "another address",
                  row.line);
  }
  const char* const caseless_source = format_ == Format::kDub     ? "Dub by default"
                                      : format_ == Format::kNginx ? "an NGINX map"
                                      : parse_flag(row[Field::kIgnoreCase]).value_or(false)
                                          ? "the exported domain"
                                          : nullptr;
  if (caseless_source != nullptr && !imported.ignores_case) {
    warnings_.say({"case", link.domain},
                  "{} ignores letter case, but here each code works only as the file "
                  "spells it. To change that: edgelink domains set {} --ignore-case",
                  caseless_source, link.domain.empty() ? domains_.find({})->host : link.domain);
  }
  if (row.merges_queries && format_ != Format::kDub && !link.domain.empty()) {
    warnings_.say(
        {"shlink domains", link.domain},
        "Shlink also answers its default domain's codes on {0}, but edgelink does not. If such "
        "links are in use, import once more with --domain default={0}",
        link.domain);
  }
  (is_trimmed || !imported.hops.empty() ? batch.deferred : batch.links)
      .push_back(std::move(imported));
}

std::string RowChecker::read_row(const SourceRow& row, ImportedLink& imported) {
  imported.from_own_export = !row[Field::kExportVersion].empty();
  if (!row.fault.empty()) return row.fault;
  Link& link = imported.link;
  link.created_at = now_;
  std::string fault = read_lifetime(row, link);
  if (fault.empty()) fault = read_state(row, link);
  if (fault.empty()) fault = read_targets(row, imported);
  if (!fault.empty()) return fault;
  // A column that gives a state such as "active" says nothing of the redirect's status.
  if (!link.status && !imported.from_own_export) imported.stated.set(Field::kStatus, false);
  choose_status(link);
  read_details(row, format_, dates_, imported, warnings_);
  if (choices_.owner) link.owner = *choices_.owner;
  if (is_gone(link, now_)) return {};
  std::optional<Refusal> refusal = policy_.check_owner(link.owner);
  if (!refusal) refusal = policy_.check_forwarding(link);
  return refusal ? fmt::format("{} {}", refusal->field, refusal->detail) : "";
}

std::string RowChecker::read_lifetime(const SourceRow& row, Link& link) {
  for (const auto& [field, time] : {std::pair{Field::kStartsAt, &link.starts_at},
                                    std::pair{Field::kExpiresAt, &link.expires_at},
                                    std::pair{Field::kDisabledAt, &link.disabled_at},
                                    std::pair{Field::kErasedAt, &link.erased_at},
                                    std::pair{Field::kHiddenAt, &link.deleted_at}}) {
    if (means_no_date(row[field])) continue;
    *time = dates_.read(row[field], row.line);
    if (!*time) return value_fault(row, field, kNotADate);
  }
  if (!link.disabled_at) link.disabled_at = std::max(link.erased_at, link.deleted_at);
  return {};
}

std::string RowChecker::read_state(const SourceRow& row, Link& link) {
  bool disabled = false;
  for (const Field field : {Field::kDisabled, Field::kEnabled}) {
    if (means_nothing(row[field])) continue;
    const std::optional<bool> flag = parse_flag(row[field]);
    if (!flag) return value_fault(row, field, "is neither true nor false");
    disabled |= *flag == (field == Field::kDisabled);
  }
  if (!means_nothing(row[Field::kStatus])) {
    const std::string word = column_key(row[Field::kStatus]);
    link.status = parse_count(row[Field::kStatus]);
    if (link.status == 303) {
      link.status = 302;
      warnings_.say({"303"},
                    "the status 303, as on line {}, becomes 302, which "
                    "browsers follow in the same way",
                    row.line);
    } else if (link.status) {
      if (const char* fault = status_fault(*link.status)) return std::string("status ") + fault;
    } else if (is_one_of(word, "disabled inactive deactivated deleted paused expired")) {
      disabled |= word != "expired" || link.expires_at.value_or(Time::max()) > now_;
    } else if (!is_live_state(word)) {
      return value_fault(row, Field::kStatus,
                         "is neither a redirect status nor a state that is known to be live");
    }
  }
  if (disabled && !link.disabled_at) {
    link.disabled_at = now_;
    link.disabled_by = "import";
    link.disabled_reason = "It was not live before it was imported.";
  }
  return {};
}

void RowChecker::choose_status(Link& link) {
  if (!link.status) link.status = choices_.status;
  if (link.status || (format_ != Format::kNetlify && format_ != Format::kCloudflare)) return;
  link.status = 301;
  if (format_ == Format::kNetlify) {
    warnings_.say({"default status"},
                  "rules without a status get 301, as on Netlify. Cloudflare Pages means 302: for "
                  "its files, pass --status 302");
  }
}

// Makes a target absolute, as a browser would have.
std::string RowChecker::resolve_target(const SourceRow& row, std::string& target) const {
  const auto fault = [&](std::string_view cause) {
    return fmt::format("url {} {}", quoted_cell(target), cause);
  };
  if (target.find_first_of("\r\n\t") != target.npos) return "url has a line break or a tab";
  // Other go-link services fill such a target in for each visit. Shlink and Dub never do.
  if (!row.merges_queries && mentions(target, "{{ {*}")) {
    return fault("is a template. If its braces are meant as text, write them as %7B and %7D");
  }
  const std::string scheme = url_scheme(target);
  if (target.empty() || !(scheme.empty() || scheme == "http" || scheme == "https")) return {};
  std::replace(target.begin(), std::ranges::find_first_of(target, std::string_view("?#")), '\\',
               '/');
  if (!scheme.empty()) return {};
  // A web server sent its target as it stands. In a table, "example.com/a" more likely lacks its
  // scheme, and other text may be no target at all.
  const bool was_sent = format_ == Format::kNginx || format_ == Format::kApache ||
                        format_ == Format::kNetlify || format_ == Format::kVercel;
  const std::string_view first = std::string_view(target).substr(0, target.find_first_of("/?#"));
  if (starts_with_host(target) || target.find_first_of("?#") == 0 || first.starts_with("www.") ||
      (!was_sent && (means_nothing(target) || mentions(trimmed(first, "."), ". :") ||
                     first.find(' ') != first.npos))) {
    return fault("must be an absolute URL that starts with http:// or https://");
  }
  const std::string& site = choices_.relative_to;
  if (site.empty()) return fault("is relative; pass --relative-to https://SITE");
  target.insert(0, target.starts_with("//")  ? url_scheme(site) + ':'
                   : target.starts_with('/') ? site
                                             : fmt::format("{}/{}", site, source_folder(row)));
  return {};
}

std::string RowChecker::read_targets(const SourceRow& row, ImportedLink& imported) {
  Link& link = imported.link;
  link.url = unguarded_cell(row[Field::kUrl]);
  imported.stated.set(Field::kUrl);  // a map has no columns
  imported.may_be_cut = row.is_unended && !link.url.empty() && row.text.ends_with(link.url);
  if (!means_nothing(row[Field::kExpiredUrl]))
    link.expired_url = unguarded_cell(row[Field::kExpiredUrl]);
  const std::optional<bool> forwards = parse_flag(row[Field::kForwardPath]);
  if (!forwards) return value_fault(row, Field::kForwardPath, "is neither true nor false");
  link.forward_path = *forwards;
  if (!imported.from_own_export) {
    for (std::string* target : targets_of(link)) {
      if (std::string fault = resolve_target(row, *target); !fault.empty()) return fault;
    }
  }
  try {
    if (!means_nothing(row[Field::kRules])) link.rules = rules_from_json(rules_cell(row));
    TargetFault fault = check_imported_targets(link, policy_, now_);
    if (fault.short_links.empty()) return std::move(fault.reason);
    for (const std::size_t target : fault.short_links) {
      imported.hops.push_back({target, domains_.locate({}, *targets_of(link)[target])});
    }
    return {};
  } catch (const Problem& problem) {
    return (problem.field.empty() ? "url must not lead to this shortener: " : "") +
           std::string(problem.what());
  }
}

std::string RowChecker::take_name(LinkName name, ImportedLink& imported) const {
  if (!name.fault.empty()) return std::move(name.fault);
  Link& link = imported.link;
  link.domain = std::move(name.domain);
  imported.ignores_case = domains_.ignores_case(link.domain);
  imported.printed_code = std::move(name.code);
  link.code = code_at_the_edge(imported.printed_code);
  if (imported.ignores_case) link.code = ascii_lower(link.code);
  if (link.forward_path &&
      std::ranges::count(link.code, '/') >= static_cast<int>(kMaxForwardingSegments)) {
    return fmt::format("code {} has too many segments to forward a path", quoted_cell(link.code));
  }
  const std::optional<Refusal> refusal = policy_.check_code(link.code, CodeOrigin::kImport);
  if (!refusal) return {};
  // A link that was exported, or is disabled or expired, has its code already and must keep it.
  const bool is_reserved = refusal->reason == "reserved_alias";
  if (is_reserved && (choices_.allow_reserved || imported.from_own_export || is_gone(link, now_)))
    return {};
  return fmt::format("code {} {}{}", quoted_cell(imported.printed_code), refusal->detail,
                     is_reserved ? ". To keep it, pass --allow-reserved" : "");
}

}  // namespace edgelink
