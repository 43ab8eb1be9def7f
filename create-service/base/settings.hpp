#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/base/rate.hpp"
#include "create-service/base/time.hpp"

namespace edgelink {

enum class SettingType { kText, kInteger, kBoolean, kDuration, kRate, kTextList, kTables };

// One key of the settings file. "purge.delay" is `delay` under [purge], and the variable
// EDGELINK_PURGE_DELAY overrides it.
struct Setting {
  std::string_view name;
  SettingType type = SettingType::kText;
  std::string_view fallback;  // the default, as a variable would spell it: "300ms", "true", "a,b"
  std::string_view help;      // whole sentences, in Markdown
  bool required = false;      // for a table's fields
  bool secret = false;        // never shown; `<name>_file` may name a file that holds it
  std::int64_t min = 0;       // of an integer, or of a duration in milliseconds
  std::int64_t max = std::numeric_limits<std::int64_t>::max();
  std::vector<std::string_view> choices;  // of a text, or of a list's items
  std::vector<Setting> fields;            // of each table in an array of tables, [[name]]
};

// Whether `text` is a value of the setting, or an item if the setting is a list.
bool accepts(const Setting& setting, std::string_view text);

// What it accepts, for messages and the reference: "a whole number from 1 to 64".
std::string accepted_values(const Setting& setting);

class BadSetting : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Checked values. Asking for a name that nothing declares is a std::logic_error.
class Settings {
 public:
  // Whether the file or the environment gave it.
  bool is_set(std::string_view name) const { return find(name).is_set; }

  const std::string& text(std::string_view name) const { return find(name).text; }
  std::int64_t integer(std::string_view name) const;
  bool boolean(std::string_view name) const { return text(name) == "true"; }
  Duration duration(std::string_view name) const;
  Rate rate(std::string_view name) const;
  const std::vector<std::string>& text_list(std::string_view name) const { return find(name).list; }
  const std::vector<Settings>& tables(std::string_view name) const { return find(name).tables; }

  // For checks beyond the declaration's. Throws a BadSetting that says where the value came from;
  // `cause` continues the sentence: refuse("base_url", "must start with http:// or https://").
  [[noreturn]] void refuse(std::string_view name, std::string_view cause) const;

 private:
  friend class SettingsReader;

  struct Value {
    std::string origin;  // names the setting and its place, for messages
    bool is_set = false;
    std::string text;
    std::vector<std::string> list;
    std::vector<Settings> tables;
  };

  const Value& find(std::string_view name) const;

  std::map<std::string, Value, std::less<>> values_;
};

// The declared settings from a TOML file (none if `path` is empty), overridden by the environment.
// Throws BadSetting.
Settings load_settings(const std::vector<Setting>& declared, const std::string& path);

// The same from the file's text.
Settings parse_settings(const std::vector<Setting>& declared, std::string_view toml,
                        const std::string& file_name);

// The file's TOML (none if `path` is empty), with the top-level keys of `toml` in place of its own.
std::string overridden_settings(const std::string& path, std::string_view toml);

// "EDGELINK_PURGE_DELAY" for "purge.delay".
std::string variable_name(std::string_view setting_name);

}  // namespace edgelink
