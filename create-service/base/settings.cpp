#include "create-service/base/settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <optional>
#include <sstream>
#include <utility>

#include "common/text.hpp"

namespace edgelink {
namespace {

// toml++ recurses once for each part of a dotted key, without a limit of its own.
constexpr std::size_t kMaxKeyDots = 1000;

std::size_t dots_outside_strings(std::string_view text) {
  std::size_t dots = 0;
  char closing = '\0';
  for (const char c : text) {
    if (c == '\n' || c == closing) {
      closing = '\0';
    } else if (closing == '\0') {
      closing = c == '#' ? '\n' : c == '"' || c == '\'' ? c : '\0';
      dots += c == '.' ? 1 : 0;
    }
  }
  return dots;
}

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

const Settings::Value& Settings::find(std::string_view name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) throw std::logic_error("undeclared setting " + std::string(name));
  return found->second;
}

std::int64_t Settings::integer(std::string_view name) const {
  return parse_number<std::int64_t>(text(name)).value_or(0);
}

Duration Settings::duration(std::string_view name) const {
  return parse_duration(text(name)).value_or(Duration(0));
}

Rate Settings::rate(std::string_view name) const {
  return parse_rate(text(name)).value_or(Rate{});
}

void Settings::refuse(std::string_view name, std::string_view cause) const {
  throw BadSetting(find(name).origin + " " + std::string(cause));
}

std::string variable_name(std::string_view setting_name) {
  std::string name = "EDGELINK_";
  for (const char c : setting_name) {
    name += c == '.' || c == '-' ? '_' : static_cast<char>(std::toupper(c));
  }
  return name;
}

// Checks a TOML document, and the environment, against the declarations.
class SettingsReader {
 public:
  explicit SettingsReader(std::string file) : file_(std::move(file)) {}

  Settings read_document(const std::vector<Setting>& declared, std::string_view text) const {
    if (dots_outside_strings(text) > kMaxKeyDots) {
      throw BadSetting(fmt::format("{}: its keys have over {} dots in all", file_, kMaxKeyDots));
    }
    try {
      return read_table(toml::parse(text), declared, "");
    } catch (const toml::parse_error& error) {
      // The parser's message ends by quoting the file, which may hold a secret there.
      const std::string_view cause = error.description();
      throw BadSetting(fmt::format("{}:{}: not valid TOML: {}", file_, error.source().begin.line,
                                   cause.substr(0, cause.find(", saw '"))));
    }
  }

 private:
  using Value = Settings::Value;

  // `array` is the name of the array that holds the table; empty for the document.
  Settings read_table(const toml::table& table, const std::vector<Setting>& declared,
                      std::string_view array) const {
    refuse_unknown_keys(table, declared, "");
    Settings settings;
    for (const Setting& setting : declared) {
      auto value = array.empty() ? value_or_file(setting, from_environment) : std::nullopt;
      if (!value) {
        value = value_or_file(setting, [&](const Setting& s) { return from_table(s, table); });
      }
      if (!value) {
        value = from_text(setting, setting.fallback);
        value->origin = array.empty() ? std::string(setting.name)
                                      : place(table, fmt::format("{}.{}", array, setting.name));
        if (setting.required) throw BadSetting(value->origin + " is required");
      }
      settings.values_.emplace(setting.name, std::move(*value));
    }
    return settings;
  }

  void refuse_unknown_keys(const toml::table& table, const std::vector<Setting>& declared,
                           const std::string& prefix) const {
    for (const auto& [key, node] : table) {
      const std::string name = prefix + std::string(key.str());
      const auto is_named = [&](const Setting& setting) {
        return setting.name == name ||
               (setting.secret && name == std::string(setting.name) + "_file");
      };
      const auto is_inside = [&](const Setting& s) { return s.name.starts_with(name + "."); };
      const bool is_plain = key.str().find('.') == std::string_view::npos;
      if (is_plain && std::any_of(declared.begin(), declared.end(), is_named)) continue;
      if (!node.is_table() || std::none_of(declared.begin(), declared.end(), is_inside)) {
        throw BadSetting(place(node, name) +
                         " is not a setting; `edgelink reference settings` lists them");
      }
      refuse_unknown_keys(*node.as_table(), declared, name + ".");
    }
  }

  // What `find` gives for the setting or, for a secret, the contents of the file that it names.
  template <typename Find>
  static std::optional<Value> value_or_file(const Setting& setting, Find find) {
    std::optional<Value> given = find(setting);
    const std::string key = std::string(setting.name) + "_file";
    std::optional<Value> filed = setting.secret ? find(Setting{.name = key}) : std::nullopt;
    if (!filed) return given;
    if (given) throw BadSetting(given->origin + " is given both as a value and as a file");
    try {
      filed->text = read_secret_file(filed->text);
    } catch (const std::invalid_argument& error) {
      throw BadSetting(filed->origin + ": " + error.what());
    }
    return filed;
  }

  static Value from_text(const Setting& setting, std::string_view text) {
    Value value{.text = std::string(text)};
    while (setting.type == SettingType::kTextList && !text.empty()) {
      const std::string_view item = trimmed(take_until(text, ','));
      if (!item.empty()) value.list.emplace_back(item);
    }
    return value;
  }

  static std::optional<Value> from_environment(const Setting& setting) {
    const std::string variable = variable_name(setting.name);
    const char* text = std::getenv(variable.c_str());
    if (text == nullptr || setting.type == SettingType::kTables) return std::nullopt;
    Value value = from_text(setting, text);
    value.origin = variable;
    return checked(setting, std::move(value), true);
  }

  std::optional<Value> from_table(const Setting& setting, const toml::table& table) const {
    const toml::node* node = table.at_path(setting.name).node();
    if (node == nullptr) return std::nullopt;
    Value value{.origin = place(*node, setting.name)};
    const bool has_right_type = convert(setting, *node, value);
    return checked(setting, std::move(value), has_right_type);
  }

  bool convert(const Setting& setting, const toml::node& node, Value& value) const {
    switch (setting.type) {
      case SettingType::kInteger:
        value.text = std::to_string(node.value_or(std::int64_t{0}));
        return node.is_integer();
      case SettingType::kBoolean:
        value.text = node.value_or(false) ? "true" : "false";
        return node.is_boolean();
      case SettingType::kTextList:
      case SettingType::kTables:
        if (!node.is_array()) return false;
        for (const toml::node& item : *node.as_array()) {
          if (setting.type == SettingType::kTables && item.is_table()) {
            value.tables.push_back(read_table(*item.as_table(), setting.fields, setting.name));
          } else if (setting.type == SettingType::kTextList && item.is_string()) {
            value.list.push_back(item.as_string()->get());
          } else {
            return false;
          }
        }
        return true;
      default:
        value.text = node.value_or(std::string());
        return node.is_string();
    }
  }

  static Value checked(const Setting& setting, Value value, bool has_right_type) {
    const auto is_accepted = [&](const std::string& text) { return accepts(setting, text); };
    const bool is_good = setting.type == SettingType::kTextList
                             ? std::all_of(value.list.begin(), value.list.end(), is_accepted)
                             : is_accepted(value.text);
    if (!has_right_type || !is_good) {
      const char* example = setting.type == SettingType::kDuration ? R"(, such as "250ms" or "7d")"
                            : setting.type == SettingType::kRate
                                ? R"(, such as "100/h" or "unlimited")"
                                : "";
      throw BadSetting(value.origin + " must be " + accepted_values(setting) + example);
    }
    value.is_set = true;
    return value;
  }

  std::string place(const toml::node& node, std::string_view name) const {
    return fmt::format("{}:{}: {}", file_, node.source().begin.line, name);
  }

  std::string file_;
};

Settings parse_settings(const std::vector<Setting>& declared, std::string_view toml,
                        const std::string& file_name) {
  return SettingsReader(file_name).read_document(declared, toml);
}

Settings load_settings(const std::vector<Setting>& declared, const std::string& path) {
  constexpr std::streamsize kMaxBytes = 1 << 20;
  std::string text;
  if (!path.empty()) {
    std::ifstream file(path, std::ios::binary);
    text.resize(kMaxBytes + 1);
    file.read(text.data(), kMaxBytes + 1);
    if (file.gcount() > kMaxBytes) throw BadSetting(path + " is larger than 1 MiB");
    if (!file.eof()) throw BadSetting("cannot read " + path + ": " + std::strerror(errno));
    text.resize(static_cast<std::size_t>(file.gcount()));
  }
  return parse_settings(declared, text, path);
}

std::string overridden_settings(const std::string& path, std::string_view toml) {
  toml::table table = path.empty() ? toml::table() : toml::parse_file(path);
  for (const auto& [key, value] : toml::parse(toml)) {
    table.erase(std::string(key.str()) + "_file");
    table.insert_or_assign(key, value);
  }
  std::ostringstream text;
  text << toml::toml_formatter(table, toml::format_flags::indentation) << '\n';
  return text.str();
}

}  // namespace edgelink
