#include "create-service/api/shlink/rules.hpp"

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "common/text.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/json_fields.hpp"
#include "create-service/base/problem.hpp"

namespace edgelink::shlink {
namespace {

using Values = std::vector<std::string>;

constexpr std::size_t kMaxShownRules = 1000;
constexpr const char* kCountryType = "geolocation-country-code";

// Shlink tells these two kinds of device from the operating system alone.
const Values kMobileSystems{"ios", "android"};
const Values kDesktopSystems{"windows", "macos", "linux", "chromeos"};

// Our name for the condition, and the values that make it hold.
std::pair<std::string, Values> condition_from_shlink(const Json& condition) {
  const JsonFields fields(condition, {"type", "matchKey", "matchValue"});
  const std::string type = fields.required_text("type");
  if (type != "device" && type != "language" && type != kCountryType) {
    throw bad_field("redirectRules", "has the condition " + json_text(type.substr(0, 40)) +
                                         ", which edgelink does not support");
  }
  std::string value = ascii_lower(fields.required_text("matchValue"));
  std::ranges::replace(value, '_', '-');
  if (type != "device") return {type == "language" ? type : "country", {value}};
  if (value == "mobile") return {"os", kMobileSystems};
  return {"os", value == "desktop" ? kDesktopSystems : Values{value}};
}

// Shlink's values for one of our conditions, of which any may hold.
Values values_for_shlink(const std::string& name, Values values) {
  const auto are = [&](const Values& others) {
    return std::ranges::is_permutation(values, others);
  };
  if (name == "os" && are(kMobileSystems)) return {"mobile"};
  if (name == "os" && are(kDesktopSystems)) return {"desktop"};
  if (name != "device" || are({"desktop"})) return values;
  if (are({"mobile", "tablet"})) return {"mobile"};
  throw Problem(501,
                "a rule of this link tells phones from tablets, or asks for another kind of "
                "device that Shlink's API cannot express");
}

// Each way to pick one value for every condition.
std::vector<Json> condition_lists(const Json& when, std::size_t room) {
  std::vector<Json> lists(1, Json::array());
  for (const auto& [name, ours] : when.items()) {
    if (name == "percent") throw Problem(501, "Shlink's API cannot express this link's split");
    const std::string type = name == "country"    ? kCountryType
                             : name == "language" ? name
                                                  : "device";
    const Values values = values_for_shlink(name, ours.get<Values>());
    if (lists.size() * values.size() > room) {
      throw Problem(501, "this link's rules would be more than 1000 of Shlink's");
    }
    for (const Json& shorter : std::exchange(lists, {})) {
      for (const std::string& value : values) {
        lists.emplace_back(shorter).push_back(
            {{"type", type}, {"matchKey", nullptr}, {"matchValue", value}});
      }
    }
  }
  return lists;
}

}  // namespace

std::optional<Json> rule_from_shlink(const Json& rule) {
  const JsonFields fields(rule, {"longUrl", "conditions", "priority"});
  Json when = Json::object();
  for (const Json& condition : fields.required_array("conditions")) {
    auto [name, values] = condition_from_shlink(condition);
    if (when.contains(name)) {
      // All of a rule's conditions must hold, but any one of a condition's values will do.
      if (name == "language") throw bad_field("redirectRules", "asks for two languages at once");
      const auto earlier = when[name].get<std::set<std::string>>();
      std::erase_if(values, [&](const std::string& value) { return !earlier.contains(value); });
      if (values.empty()) return std::nullopt;
    }
    when[name] = values;
  }
  if (when.empty()) return std::nullopt;  // Shlink skips a rule without conditions
  return Json{{"when", when}, {"url", fields.required_text("longUrl")}};
}

Json rules_for_shlink(const Json& rules) {
  Json shown = Json::array();
  for (const Json& rule : rules) {
    for (const Json& conditions : condition_lists(rule.at("when"), kMaxShownRules - shown.size())) {
      shown.push_back({{"longUrl", rule.at("url")},
                       {"priority", shown.size() + 1},
                       {"conditions", conditions}});
    }
  }
  return shown;
}

}  // namespace edgelink::shlink
