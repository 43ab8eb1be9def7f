#include "create-service/links/link_fields.hpp"

#include <fmt/format.h>
#include <unicode/uloc.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <regex>

#include "common/code.hpp"
#include "common/link_record.hpp"
#include "common/link_rules.hpp"
#include "common/utf8.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/json_fields.hpp"
#include "create-service/keys/keys.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kMaxLanguageBytes = 35;

// The same problem, about a part of the rule at `index`.
Problem in_rule(std::size_t index, std::string_view part, const Problem& problem) {
  std::string path = fmt::format("rules[{}]{}", index, part);
  // JsonFields calls the object that it reads "body".
  if (problem.field != "body") path += "." + problem.field;
  return {problem.status, path + std::string(problem.what()).substr(problem.field.size()), path};
}

// "de", "de-at" or "zh-hant-tw".
bool is_language_tag(const std::string& tag) {
  static const std::regex kForm("[a-z]{2,3}(-[a-z0-9]+)*");
  return tag.size() <= kMaxLanguageBytes && std::regex_match(tag, kForm);
}

bool is_country(std::string_view code) {
  // ISO 3166 leaves XK to its users, and address databases give it to Kosovo.
  for (const char* const* known = uloc_getISOCountries(); *known != nullptr; ++known) {
    if (code == *known) return true;
  }
  return code == "XK";
}

void check_choices(const char* name, const std::vector<std::string>& values,
                   std::span<const std::string_view> choices) {
  for (const std::string& value : values) {
    if (std::ranges::find(choices, value) != choices.end()) continue;
    throw bad_field(name, fmt::format("may list only {}", fmt::join(choices, ", ")));
  }
}

void check_conditions(Rule& rule) {
  bool has_any = rule.percent.has_value();
  if (rule.percent) integer_field("percent", rule.percent, 1, 100);
  for (const auto& [name, values] : kRuleConditions) {
    if ((rule.*values).size() > kMaxRuleValues) throw bad_field(name, "has more than 50 values");
    for (std::string& value : rule.*values) {
      value = ascii_lower(value);
      has_any = true;
    }
  }
  if (!has_any)
    throw bad_field("body", "must have a condition: os, device, country, language or percent");
  check_choices("os", rule.os, kOperatingSystems);
  check_choices("device", rule.device, kRuleDevices);
  for (std::string& country : rule.country) {
    boost::to_upper(country, std::locale::classic());
    if (!is_country(country))
      throw bad_field("country", "may list only two-letter ISO 3166 codes, such as DE or GB");
  }
  if (!std::ranges::all_of(rule.language, is_language_tag))
    throw bad_field("language", "may list only language tags, such as de or pt-BR");
}

bool is_storable(std::string_view text) {
  return is_utf8(text) && text.find('\0') == std::string_view::npos;
}

}  // namespace

std::vector<Rule> rules_from_json(const Json& json) {
  if (!json.is_null() && !json.is_array()) throw bad_field("rules", "must be an array");
  if (json.size() > kMaxRules) throw bad_field("rules", "has more than 16 items");
  std::vector<Rule> rules(json.size());
  for (std::size_t i = 0; i < rules.size(); ++i) {
    std::string_view part;
    try {
      const JsonFields fields(json[i], {"when", "url"});
      rules[i].url = fields.required_text("url");
      part = ".when";
      const JsonFields when(fields.json("when"),
                            {"os", "device", "country", "language", "percent"});
      rules[i].percent = when.integer("percent");
      for (const auto& [name, values] : kRuleConditions) {
        const auto given = when.text_list(name);
        // It could mean everybody or nobody.
        if (given && given->empty())
          throw bad_field(name, "is empty; leave it out, or list a value");
        if (given) rules[i].*values = *given;
      }
    } catch (const Problem& problem) {
      throw in_rule(i, part, problem);
    }
  }
  return rules;
}

void check_rule_conditions(std::vector<Rule>& rules) {
  if (rules.size() > kMaxRules) throw bad_field("rules", "has more than 16 items");
  std::int64_t percent = 0;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    try {
      check_conditions(rules[i]);
      percent += rules[i].percent.value_or(0);
      if (percent > 100) throw bad_field("percent", "brings the rules' shares to more than 100");
    } catch (const Problem& problem) {
      throw in_rule(i, ".when", problem);
    }
  }
}

void check_rule_targets(std::vector<Rule>& rules, const LinkPolicy& policy) {
  for (std::size_t i = 0; i < rules.size(); ++i) {
    if (const auto refusal = policy.check_target(std::string(rules[i].url), rules[i].url))
      throw in_rule(i, "", refusal->problem());
  }
  if (rules_column(rules).value_or("").size() > kMaxRulesBytes)
    throw bad_field("rules", "is longer than 8000 bytes as compact JSON");
}

std::optional<Problem> first_refusal(const Link& link,
                                     std::span<const std::optional<Refusal>> refusals) {
  const std::size_t first_rule = link.url.empty() ? 0 : 1;
  for (std::size_t i = 0; i < refusals.size(); ++i) {
    if (!refusals[i]) continue;
    if (i < first_rule) return refusals[i]->problem();
    if (i == first_rule + link.rules.size()) return refusals[i]->problem("expired_url");
    return in_rule(i - first_rule, "", refusals[i]->problem());
  }
  return std::nullopt;
}

bool replaces_query(std::string_view query_merge) {
  if (query_merge != "append" && query_merge != "replace")
    throw bad_field("query_merge", "must be append or replace");
  return query_merge == "replace";
}

const char* title_fault(std::string_view title) {
  static_assert(kMaxTitleBytes == 1000 && kMaxReasonBytes == 1000);
  if (title.size() > kMaxTitleBytes) return "is longer than 1000 bytes";
  return is_storable(title) ? nullptr : "must be UTF-8 text without NUL characters";
}

const char* tags_fault(const std::vector<std::string>& tags) {
  if (tags.size() > kMaxTags) return "has more than 32 items";
  for (auto tag = tags.begin(); tag != tags.end(); ++tag) {
    if (tag->empty()) return "has an empty item";
    if (tag->size() > kMaxTagBytes) return "has an item longer than 100 bytes";
    if (!is_storable(*tag)) return "has an item that is not UTF-8 text without NUL characters";
    if (std::find(tags.begin(), tag, *tag) != tag) return "has the same item twice";
  }
  return nullptr;
}

const char* status_fault(std::int64_t status) {
  return is_redirect_status(status) ? nullptr : "must be 301, 302, 307 or 308";
}

const char* cdn_ttl_fault(std::int64_t seconds) {
  return seconds >= 0 && seconds <= kMaxCdnTtl ? nullptr : "must be from 0 to 31536000 seconds";
}

void check_fields(Link& link) {
  if (link.status) throw_if_fault("status", status_fault(*link.status));
  if (link.cdn_ttl) throw_if_fault("cdn_ttl", cdn_ttl_fault(*link.cdn_ttl));
  if (link.title == "") link.title.reset();
  if (link.title) throw_if_fault("title", title_fault(*link.title));
  throw_if_fault("tags", tags_fault(link.tags));
  if (link.starts_at && link.expires_at && *link.starts_at >= *link.expires_at)
    throw bad_field("starts_at", "must be earlier than the expiry");
  static_assert(kMaxForwardingSegments == 3);
  if (link.forward_path &&
      std::cmp_greater_equal(std::ranges::count(link.code, '/'), kMaxForwardingSegments))
    throw bad_field("forward_path", "needs a code of at most 3 segments");
  check_rule_conditions(link.rules);
}

void check_targets(Link& link, const LinkPolicy& policy, bool url_was_dropped) {
  if (!url_was_dropped) throw_if_refused(policy.check_target(std::string(link.url), link.url));
  check_rule_targets(link.rules, policy);
  if (auto& fallback = link.expired_url) {
    if (const auto refusal = policy.check_target(std::string(*fallback), *fallback))
      throw refusal->problem("expired_url");
  }
  if (!url_was_dropped) throw_if_refused(policy.check_forwarding(link));
}

void check_reputations(const Link& link, const LinkPolicy& policy) {
  if (const auto problem = first_refusal(link, policy.check_reputation(link.targets())))
    throw Problem(*problem);
}

Link apply_edit(const Link& link, const LinkEdit& edit, const Caller& caller,
                const LinkPolicy& policy) {
  if (edit.if_revision &&
      std::ranges::find(*edit.if_revision, link.revision) == edit.if_revision->end()) {
    throw stale_revision(fmt::format(
        "the link has changed meanwhile, and is at revision {}; read it again", link.revision));
  }
  if (link.erased_at) throw conflict("the link has been erased, and cannot change");
  Link edited = link;
  edit.change(edited);
  if (edited.owner != link.owner) {
    if (!caller.admin) throw forbidden("only an admin may hand a link over", "owner");
    check_owner_name(edited.owner);
  }
  if (!edit.is_import && !edit.may_expire && edited.expires_at &&
      edited.expires_at != link.expires_at && *edited.expires_at <= current_time()) {
    throw bad_field("expires_at", "is in the past");
  }
  check_fields(edited);
  throw_if_refused(policy.check_owner(edited.owner));
  if (!answers_differ(link, edited)) return edited;
  const bool url_was_dropped = link.url.empty() && edited.url.empty();
  if (url_was_dropped && (edited.expires_at != link.expires_at || !edited.rules.empty()))
    throw bad_field("url",
                    "is required, since the link expired long ago and its target was dropped");
  // Targets that stay are checked too: a later expiry must not revive one that is listed by now.
  check_targets(edited, policy, url_was_dropped);
  return edited;
}

bool answers_differ(const Link& one, const Link& other) {
  const auto answer = [](const Link& link) {
    return std::tuple(std::tie(link.url, link.starts_at, link.expires_at, link.status, link.cdn_ttl,
                               link.forward_query, link.rules, link.expired_url, link.forward_path),
                      link.forward_query && link.replace_query);
  };
  return answer(one) != answer(other);
}

}  // namespace edgelink
