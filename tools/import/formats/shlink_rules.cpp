#include "tools/import/formats/shlink_rules.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "create-service/api/shlink/rules.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/problem.hpp"

namespace edgelink {
namespace {

// Shlink needs a rule for each country or language, which would soon be more than a link may have.
void append_merged(Json& rules, Json rule) {
  const std::string name = rule["when"].begin().key();
  Json* const last = rules.empty() ? nullptr : &rules.back();
  if (last == nullptr || name == "os" || last->at("url") != rule["url"] ||
      rule["when"].size() + last->at("when").size() != 2 || !last->at("when").contains(name)) {
    rules.push_back(std::move(rule));
    return;
  }
  Json& values = last->at("when")[name];
  const Json& value = rule["when"][name].front();
  if (std::find(values.begin(), values.end(), value) == values.end()) values.push_back(value);
}

Json rules_by_device(const Json& targets) {
  Json rules = Json::array();
  for (const auto& [device, target] : targets.items()) {
    if (target.is_null()) continue;
    const Json condition{{"type", "device"}, {"matchValue", device}};
    rules.push_back({{"longUrl", target}, {"conditions", Json::array({condition})}});
  }
  return rules;
}

}  // namespace

std::string translate_shlink_rules(Json& link) {
  if (!link.contains("redirectRules") && !link.contains("deviceLongUrls")) return {};
  const Json theirs = link.contains("redirectRules") ? link["redirectRules"]
                                                     : rules_by_device(link["deviceLongUrls"]);
  link.erase("redirectRules");
  link.erase("deviceLongUrls");
  link["hasRedirectRules"] = true;
  try {
    std::multimap<int, const Json*> by_priority;
    for (const Json& rule : theirs) {
      by_priority.emplace(rule.value("priority", 0), &rule);
    }
    Json ours = Json::array();
    for (const auto& [priority, rule] : by_priority) {
      if (std::optional<Json> kept = shlink::rule_from_shlink(*rule))
        append_merged(ours, *std::move(kept));
    }
    link["rules"] = std::move(ours);
    link["hasRedirectRules"] = false;
    return {};
  } catch (const Json::exception&) {
    return "redirectRules is not as Shlink's API writes it";
  } catch (const Problem& lacking) {
    return lacking.what();
  }
}

}  // namespace edgelink
