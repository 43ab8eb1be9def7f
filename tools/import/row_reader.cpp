#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "common/link_record.hpp"
#include "common/text.hpp"
#include "common/utf8.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/urls/target_url.hpp"
#include "create-service/keys/keys.hpp"
#include "create-service/links/link_fields.hpp"
#include "tools/import/import_run.hpp"

namespace edgelink {
namespace {

constexpr std::string_view kNotADate = "is not a date such as 2024-01-31T17:20:00+01:00";
constexpr std::string_view kNotAFlag = "is neither true nor false";

// Whole characters, up to the limit or to the first that cannot be stored.
std::size_t storable_bytes(std::string_view text, std::size_t limit) {
  std::size_t size = 0;
  while (size < text.size() && text[size] != '\0') {
    const std::size_t length = utf8_sequence_length(text.substr(size));
    if (length == 0 || size + length > limit) break;
    size += length;
  }
  return size;
}

// A link is often disabled because its target is not allowed, and must keep its code all the same.
// So the policy is not asked until somebody restores or revives it.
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

Problem bad_value(Field field, std::string_view value, std::string_view cause) {
  return bad_field(field_name(field), fmt::format("{} {}", quoted_cell(value), cause));
}

struct RowReader {
  ImportRun& run;
  const SourceRow& row;
  ImportedLink& imported;
  Time now;
  Link& link = imported.link;

  // These decide where a link leads and whether it is live, so a bad value throws.

  std::optional<Time> date(Field field) const {
    if (means_no_date(row[field])) return std::nullopt;
    if (const std::optional<Time> time = run.dates.read(row[field], row.line, row.utc_offset))
      return time;
    throw bad_value(field, row[field], kNotADate);
  }

  bool flag(Field field) const {
    if (const std::optional<bool> value = parse_flag(row[field])) return *value;
    throw bad_value(field, row[field], kNotAFlag);
  }

  void read_lifetime() const {
    link.starts_at = date(Field::kStartsAt);
    link.expires_at = date(Field::kExpiresAt);
    link.disabled_at = date(Field::kDisabledAt);
    link.erased_at = date(Field::kErasedAt);
    link.deleted_at = date(Field::kHiddenAt);
    if (!link.disabled_at) link.disabled_at = std::max(link.erased_at, link.deleted_at);
  }

  // The status column holds either a redirect status or a state such as "active".
  void read_state() const {
    bool disabled = flag(Field::kDisabled);
    if (!means_nothing(row[Field::kEnabled])) disabled |= !flag(Field::kEnabled);
    if (const std::string& status = row[Field::kStatus]; !means_nothing(status)) {
      const std::string word = column_key(status);
      link.status = parse_count(status);
      if (link.status == 303) {
        link.status = 302;
        run.warnings.say(
            {"303"},
            "the status 303, as on line {}, becomes 302, which browsers follow in the same way",
            row.line);
      } else if (link.status) {
        throw_if_fault("status", status_fault(*link.status));
      } else if (is_one_of(word, "disabled inactive deactivated deleted paused expired")) {
        disabled |= word != "expired" || !is_gone(link, now);
      } else if (!is_live_state(word)) {
        throw bad_value(Field::kStatus, status,
                        "is neither a redirect status nor a state that is known to be live");
      }
    }
    if (disabled && !link.disabled_at) {
      link.disabled_at = now;
      link.disabled_by = "import";
      link.disabled_reason = "It was not live before it was imported.";
    }
  }

  void choose_default_status() const {
    if (!imported.from_own_export) imported.stated.set(Field::kStatus, false);
    link.status = run.choices.status;
    if (link.status) return;
    if (run.format == Format::kNetlify || run.format == Format::kCloudflare) link.status = 301;
    if (run.format == Format::kNetlify) {
      run.warnings.say({"default status"},
                       "rules without a status get 301, as on Netlify. Cloudflare Pages means 302: "
                       "for its files, pass --status 302");
    }
  }

  // Makes a target absolute, as a browser would have.
  void resolve_target(std::string& target) const {
    if (target.find_first_of("\r\n\t") != target.npos) {
      throw bad_field("url", "has a line break or a tab");
    }
    // Other go-link services fill such a target in for each visit. Shlink and Dub never do.
    if (!row.merges_queries && mentions(target, "{{ {*}")) {
      throw bad_value(Field::kUrl, target,
                      "is a template. If its braces are meant as text, write them as %7B and %7D");
    }
    const std::string scheme = url_scheme(target);
    if (target.empty() || !(scheme.empty() || scheme == "http" || scheme == "https")) return;
    std::replace(target.begin(), std::ranges::find_first_of(target, std::string_view("?#")), '\\',
                 '/');
    if (!scheme.empty()) return;
    // A web server sent its target as it stands. In a table, "example.com/a" more likely lacks its
    // scheme, and other text may be no target at all.
    const bool was_sent = run.format == Format::kNginx || run.format == Format::kApache ||
                          run.format == Format::kNetlify || run.format == Format::kVercel;
    const std::string_view first = std::string_view(target).substr(0, target.find_first_of("/?#"));
    if (starts_with_host(target) || target.find_first_of("?#") == 0 || first.starts_with("www.") ||
        (!was_sent && (means_nothing(target) || mentions(trimmed(first, "."), ". :") ||
                       first.find(' ') != first.npos))) {
      throw bad_value(Field::kUrl, target,
                      "must be an absolute URL that starts with http:// or https://");
    }
    const std::string& site = run.choices.relative_to;
    if (site.empty()) {
      throw bad_value(Field::kUrl, target, "is relative; pass --relative-to https://SITE");
    }
    target.insert(0, target.starts_with("//")  ? url_scheme(site) + ':'
                     : target.starts_with('/') ? site
                                               : fmt::format("{}/{}", site, source_folder(row)));
  }

  Json rules() const {
    try {
      return parse_json(row[Field::kRules]);
    } catch (const Problem&) {
      throw bad_field("rules",
                      "is not JSON. To import the link without, pass --ignore-column rules");
    }
  }

  void read_targets() const {
    link.url = unguarded_cell(row[Field::kUrl]);
    imported.stated.set(Field::kUrl);  // a map has no columns
    imported.may_be_cut = row.is_unended && !link.url.empty() && row.text.ends_with(link.url);
    link.forward_path = flag(Field::kForwardPath);
    if (!imported.from_own_export) resolve_target(link.url);
    if (!means_nothing(row[Field::kExpiredUrl])) {
      link.expired_url = unguarded_cell(row[Field::kExpiredUrl]);
      if (!imported.from_own_export) resolve_target(*link.expired_url);
    }
    if (!means_nothing(row[Field::kRules])) link.rules = rules_from_json(rules());
    check_imported_targets(run, imported, now);
  }

  // These read the other values. A bad one is left out, with a warning.

  void warn(Field field, std::string_view cause, std::string_view outcome) const {
    const std::string line = std::to_string(row.line);
    run.warnings.say({field_name(field), line}, "line {}: {} {} {}. The link is imported {}", line,
                     field_name(field), quoted_cell(row[field]), cause, outcome);
  }

  void leave_out(Field field, std::string_view cause) const {
    warn(field, cause, "without it");
    imported.stated.set(field, false);
  }

  std::optional<std::string> text(Field field) const {
    if (row[field].empty()) return std::nullopt;
    std::string value = row[field];
    if (!imported.from_own_export) value = tidy_text(free_text_cell(value));
    static_assert(kMaxTitleBytes == kMaxReasonBytes);
    if (const char* fault = title_fault(value)) {
      warn(field, fault, "with what comes before that");
      value.resize(storable_bytes(value, kMaxTitleBytes));
    }
    return value.empty() ? std::nullopt : std::optional(std::move(value));
  }

  std::optional<std::int64_t> count(Field field) const {
    if (means_nothing(row[field])) return std::nullopt;
    const std::optional<std::int64_t> value = parse_count(row[field]);
    if (!value) leave_out(field, "is not a whole number from 0 up");
    return value;
  }

  std::optional<Time> past_date(Field field) const {
    if (means_no_date(row[field])) {
      imported.stated.set(field, false);
      return std::nullopt;
    }
    const std::optional<Time> time = run.dates.read(row[field], row.line, row.utc_offset);
    if (!time) leave_out(field, kNotADate);
    return time;
  }

  void read_owner() const {
    try {
      std::string owner = text(Field::kOwner).value_or("");
      if (!owner.empty()) check_owner_name(owner);
      link.owner = std::move(owner);
    } catch (const Problem& problem) {
      leave_out(Field::kOwner, fmt::format("is refused ({})", problem.what()));
    }
    if (run.choices.owner) link.owner = *run.choices.owner;
  }

  void read_tags() const {
    // Shlink's export began to join tags with pipes when it gained a column for the code. Since
    // then, a comma is part of a tag.
    const bool pipes_only = run.format == Format::kShlink && row.columns.has(Field::kClicks) &&
                            row.columns.has(Field::kCode);
    for (std::string& tag : parse_list(row[Field::kTags], pipes_only ? "|" : ",")) {
      if (!imported.from_own_export) tag = tidy_text(tag);
      if (std::ranges::count(link.tags, tag) > 0) continue;
      link.tags.push_back(std::move(tag));
      if (const char* fault = tags_fault(link.tags)) {
        warn(Field::kTags, fault, "with the tags that fit");
        link.tags.pop_back();
      }
    }
  }

  void read_query_handling() const {
    link.forward_query = link.replace_query = row.merges_queries;
    if (means_nothing(row[Field::kForwardQuery])) {
      imported.stated.set(Field::kForwardQuery, false);
    } else if (const std::optional<bool> forwards = parse_flag(row[Field::kForwardQuery])) {
      link.forward_query = *forwards;
    } else {
      leave_out(Field::kForwardQuery, kNotAFlag);
    }
    if (means_nothing(row[Field::kQueryMerge])) {
      // Shlink forwards a query in only one way, so a row that says whether it does also says how.
      imported.stated.set(Field::kQueryMerge,
                          row.merges_queries && imported.stated.has(Field::kForwardQuery));
    } else if (const std::string merge = column_key(row[Field::kQueryMerge]);
               is_one_of(merge, "append replace")) {
      link.replace_query = merge == "replace";
    } else {
      leave_out(Field::kQueryMerge, "is neither append nor replace");
    }
  }

  void read_details() const {
    link.created_at = past_date(Field::kCreatedAt).value_or(now);
    link.edited_at = past_date(Field::kEditedAt);
    read_owner();
    read_tags();
    read_query_handling();
    link.title = text(Field::kTitle);
    link.key_id = text(Field::kKeyId);
    if (link.disabled_at) {
      if (auto by = text(Field::kDisabledBy)) link.disabled_by = std::move(by);
      if (auto reason = text(Field::kDisabledReason)) link.disabled_reason = std::move(reason);
    }
    imported.clicks = count(Field::kClicks).value_or(0);
    link.revision = std::clamp<std::int64_t>(count(Field::kRevision).value_or(1), 1,
                                             std::numeric_limits<std::int32_t>::max() / 2);
    link.cdn_ttl = count(Field::kCdnTtl);
    if (const char* fault = cdn_ttl_fault(link.cdn_ttl.value_or(0))) {
      leave_out(Field::kCdnTtl, fault);
      link.cdn_ttl.reset();
    }
  }
};

}  // namespace

std::vector<std::string*> targets_of(Link& link) {
  std::vector<std::string*> targets(link.rules.size());
  std::ranges::transform(link.rules, targets.begin(), [](Rule& rule) { return &rule.url; });
  if (link.expired_url) targets.push_back(&*link.expired_url);
  targets.push_back(&link.url);
  return targets;
}

void check_imported_targets(const ImportRun& run, ImportedLink& imported, Time now) {
  Link& link = imported.link;
  check_rule_conditions(link.rules);
  imported.hops.clear();
  const std::vector<std::string*> targets = targets_of(link);
  for (std::size_t i = 0; i < targets.size(); ++i) {
    std::string& target = *targets[i];
    const bool is_own = &target == &link.url;
    const bool is_fallback = !is_own && i == link.rules.size();
    // Erasure and cleanup drop a link's own target.
    if (is_own && target.empty() &&
        (link.erased_at || link.expires_at.value_or(Time::max()) <= now))
      continue;
    if (link.disabled_at || (is_gone(link, now) && !is_fallback)) {
      normalise_unused_target(target);
    } else if (const auto refusal = run.policy.check_target(std::string(target), target)) {
      if (refusal->reason != "own_domain") {
        throw refusal->problem(is_own        ? "url"
                               : is_fallback ? "expired_url"
                                             : fmt::format("rules[{}].url", i));
      }
      try {
        imported.hops.push_back({i, run.domains.locate({}, target)});
      } catch (const Problem& problem) {
        throw bad_field("url", fmt::format("must not lead to this shortener: {}", problem.what()));
      }
    }
  }
  // The targets have passed, so this only checks the limit on the rules' size.
  if (imported.hops.empty() && !is_gone(link, now)) check_rule_targets(link.rules, run.policy);
}

ImportedLink read_link(ImportRun& run, const SourceRow& row, Time now) {
  ImportedLink imported{.line = row.line, .row_text = row.text, .stated = row.columns};
  imported.from_own_export = row.is_own_export();
  const RowReader reader{run, row, imported, now};
  reader.read_lifetime();
  reader.read_state();
  reader.read_targets();
  if (!imported.link.status) reader.choose_default_status();
  reader.read_details();
  if (!is_gone(imported.link, now)) {
    throw_if_refused(run.policy.check_owner(imported.link.owner));
    throw_if_refused(run.policy.check_forwarding(imported.link));
  }
  return imported;
}

}  // namespace edgelink
