#include "create-service/links/link_row.hpp"

#include "create-service/base/json.hpp"

namespace edgelink {
namespace {

std::vector<Rule> stored_rules(std::string_view column) {
  std::vector<Rule> rules;
  if (column.empty()) return rules;
  for (const Json& stored : Json::parse(column)) {
    Rule& rule = rules.emplace_back(Rule{.url = stored.at("url")});
    for (const auto& [name, values] : kRuleConditions) {
      rule.*values = stored.at("when").value(name, std::vector<std::string>());
    }
    if (stored.at("when").contains("percent")) rule.percent = stored.at("when").at("percent");
  }
  return rules;
}

}  // namespace

Json rules_json(const std::vector<Rule>& rules) {
  Json json = Json::array();
  for (const Rule& rule : rules) {
    Json when = Json::object();
    for (const auto& [name, values] : kRuleConditions) {
      if (!(rule.*values).empty()) when[name] = rule.*values;
    }
    if (rule.percent) when["percent"] = *rule.percent;
    json.push_back({{"when", when}, {"url", rule.url}});
  }
  return json;
}

std::optional<std::string> rules_column(const std::vector<Rule>& rules) {
  return rules.empty() ? std::nullopt : std::optional(json_text(rules_json(rules)));
}

LinkState Link::state(Time now) const {
  if (erased_at) return LinkState::kErased;
  if (disabled_at) return LinkState::kDisabled;
  if (url.empty() || (expires_at && *expires_at <= now)) return LinkState::kExpired;
  return starts_at > now ? LinkState::kScheduled : LinkState::kActive;
}

std::vector<std::string_view> Link::targets() const {
  std::vector<std::string_view> all;
  if (!url.empty()) all.emplace_back(url);
  for (const Rule& rule : rules) {
    all.emplace_back(rule.url);
  }
  if (expired_url) all.emplace_back(*expired_url);
  return all;
}

Link link_from_row(const Row& row) {
  return {.domain = std::string(row.text(0)),
          .code = std::string(row.text(1)),
          .url = std::string(row.text(2)),
          .owner = std::string(row.text(3)),
          .created_at = row.time(4),
          .expires_at = row.optional_time(5),
          .disabled_at = row.optional_time(6),
          .disabled_by = row.optional_text(7),
          .disabled_reason = row.optional_text(8),
          .status = row.optional_integer(9),
          .cdn_ttl = row.optional_integer(10),
          .forward_query = row.boolean(11),
          .title = row.optional_text(12),
          .tags = row.text_list(13),
          .starts_at = row.optional_time(14),
          .rules = stored_rules(row.text(15)),
          .replace_query = row.boolean(16),
          .key_id = row.optional_text(17),
          .revision = row.integer(18),
          .edited_at = row.optional_time(19),
          .erased_at = row.optional_time(20),
          .deleted_at = row.optional_time(21),
          .expired_url = row.optional_text(22),
          .forward_path = row.boolean(23)};
}

Params given_values(const Link& link, std::initializer_list<Param> more) {
  const Param url = link.url.empty() ? Param(std::nullopt) : link.url;
  const Param tags = link.tags.empty() ? Param(std::nullopt) : link.tags;
  const Param rules = rules_column(link.rules);
  Params values{link.domain,
                link.code,
                url,
                link.owner,
                link.expires_at,
                link.status,
                link.cdn_ttl,
                link.forward_query,
                link.title,
                tags,
                link.starts_at,
                rules,
                link.replace_query,
                link.expired_url,
                link.forward_path};
  values.insert(values.end(), more);
  return values;
}

std::string_view state_name(LinkState state) {
  constexpr std::array<std::string_view, 5> kNames{"active", "disabled", "expired", "scheduled",
                                                   "erased"};
  return kNames.at(static_cast<std::size_t>(state));
}

}  // namespace edgelink
