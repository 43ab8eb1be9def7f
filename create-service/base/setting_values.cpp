#include "create-service/base/setting_values.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "common/text.hpp"

namespace edgelink {
namespace {

template <typename Spell>
std::string accepted_range(const Setting& setting, Spell spell) {
  if (setting.max != Setting{}.max) {
    return fmt::format(" from {} to {}", spell(setting.min), spell(setting.max));
  }
  return setting.min == 0 ? "" : fmt::format(" of at least {}", spell(setting.min));
}

}  // namespace

bool accepts(const Setting& setting, std::string_view text) {
  const auto in_range = [&](std::int64_t n) { return n >= setting.min && n <= setting.max; };
  const auto& choices = setting.choices;
  switch (setting.type) {
    case SettingType::kInteger: {
      const auto number = parse_number<std::int64_t>(text);
      return number && in_range(*number);
    }
    case SettingType::kDuration: {
      const auto duration = parse_duration(text);
      return duration && in_range(duration->count());
    }
    case SettingType::kBoolean:
      return text == "true" || text == "false";
    case SettingType::kRate:
      return parse_rate(text).has_value();
    default:
      return text.find('\0') == std::string_view::npos &&
             (choices.empty() || std::find(choices.begin(), choices.end(), text) != choices.end());
  }
}

std::string accepted_values(const Setting& setting) {
  const std::string choices = fmt::format("\"{}\"", fmt::join(setting.choices, "\", \""));
  switch (setting.type) {
    case SettingType::kText:
      return setting.choices.empty() ? "a string" : "one of " + choices;
    case SettingType::kTextList:
      return setting.choices.empty() ? "a list of strings" : "a list drawn from " + choices;
    case SettingType::kInteger:
      return "a whole number" + accepted_range(setting, [](std::int64_t n) { return n; });
    case SettingType::kDuration:
      return "a duration" +
             accepted_range(setting, [](std::int64_t ms) { return format_duration(Duration(ms)); });
    case SettingType::kBoolean:
      return "true or false";
    case SettingType::kRate:
      return "a rate";
    case SettingType::kTables:
      return fmt::format("tables, each headed [[{}]]", setting.name);
  }
  return {};
}

}  // namespace edgelink
