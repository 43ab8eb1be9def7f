#include "create-service/base/settings.hpp"

#include "common/text.hpp"

namespace edgelink {

const Settings::Value& Settings::find(std::string_view name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) throw std::logic_error("undeclared setting " + std::string(name));
  return found->second;
}

bool Settings::is_set(std::string_view name) const {
  return find(name).is_set;
}

const std::string& Settings::text(std::string_view name) const {
  return find(name).text;
}

std::int64_t Settings::integer(std::string_view name) const {
  return parse_number<std::int64_t>(text(name)).value_or(0);
}

bool Settings::boolean(std::string_view name) const {
  return text(name) == "true";
}

Duration Settings::duration(std::string_view name) const {
  return parse_duration(text(name)).value_or(Duration(0));
}

Rate Settings::rate(std::string_view name) const {
  return parse_rate(text(name)).value_or(Rate{});
}

const std::vector<std::string>& Settings::text_list(std::string_view name) const {
  return find(name).list;
}

const std::vector<Settings>& Settings::tables(std::string_view name) const {
  return find(name).tables;
}

void Settings::refuse(std::string_view name, std::string_view cause) const {
  throw BadSetting(find(name).origin + " " + std::string(cause));
}

std::string variable_name(std::string_view setting_name) {
  std::string name = "EDGELINK_";
  for (const char c : setting_name) {
    const bool is_letter = c >= 'a' && c <= 'z';
    name += is_letter ? static_cast<char>(c - 'a' + 'A') : c == '.' || c == '-' ? '_' : c;
  }
  return name;
}

}  // namespace edgelink
