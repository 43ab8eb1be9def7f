#include "tools/import/formats/shlink_rules.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "common/text.hpp"
#include "create-service/base/files/cells.hpp"
#include "create-service/base/json.hpp"

namespace edgelink {
namespace {

using ConditionValues = std::vector<std::string>;

// Our name for the condition, and the values that make it hold.
std::pair<std::string, ConditionValues> condition_from_shlink(const Json& condition) {
  const auto type = condition.at("type").get<std::string>();
  if (!is_one_of(type, "device language geolocation-country-code")) {
    throw std::invalid_argument("edgelink has no condition " + quoted_cell(type));
  }
  std::string value = ascii_lower(condition.at("matchValue").get<std::string>());
  std::replace(value.begin(), value.end(), '_', '-');
  if (type != "device") return {type == "language" ? type : "country", {value}};
  // Shlink tells both of these from the operating system alone.
  if (value == "mobile") return {"os", {"ios", "android"}};
  if (value == "desktop") return {"os", {"windows", "macos", "linux", "chromeos"}};
  return {"os", {value}};
}

// Empty for a rule that never matches: Shlink skips one without conditions.
std::optional<Json> rule_from_shlink(const Json& rule) {
  Json when = Json::object();
  for (const Json& condition : rule.at("conditions")) {
    auto [name, values] = condition_from_shlink(condition);
    if (when.contains(name)) {
      // All of a rule's conditions must hold, but any one of a condition's values will do.
      if (name == "language") throw std::invalid_argument("a rule asks for two languages at once");
      const auto earlier = when[name].get<ConditionValues>();
      std::erase_if(values, [&](const std::string& value) {
        return std::find(earlier.begin(), earlier.end(), value) == earlier.end();
      });
      if (values.empty()) return std::nullopt;
    }
    when[name] = values;
  }
  if (when.empty()) return std::nullopt;
  return Json{{"when", when}, {"url", rule.at("longUrl")}};
}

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
      if (std::optional<Json> kept = rule_from_shlink(*rule)) append_merged(ours, *std::move(kept));
    }
    link["rules"] = std::move(ours);
    link["hasRedirectRules"] = false;
    return {};
  } catch (const Json::exception&) {
    return "redirectRules is not as Shlink's API writes it";
  } catch (const std::invalid_argument& lacking) {
    return lacking.what();
  }
}

}  // namespace edgelink
