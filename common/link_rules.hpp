#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "common/text.hpp"

namespace edgelink {

inline constexpr std::size_t kMaxRules = 16;
inline constexpr std::size_t kMaxRuleValues = 50;  // in one condition
// All of a link's rules as compact JSON. The form that edges read is shorter.
inline constexpr std::size_t kMaxRulesBytes = 8000;

// What the conditions `os` and `device` may list.
inline constexpr std::array<std::string_view, 6> kOperatingSystems{"ios",   "android", "windows",
                                                                   "macos", "linux",   "chromeos"};
inline constexpr std::array<std::string_view, 4> kRuleDevices{"desktop", "mobile", "tablet",
                                                              "other"};

// A rule as edges read it. An empty condition always holds. `percent` is a whole number, and the
// others are lists with commas.
struct RuleView {
  std::string_view os, device, country, language, percent, target;
};

// As take_until(), for a few bytes: that calls memchr(), which costs more than reading them.
constexpr std::string_view take_short(std::string_view& text, char separator) noexcept {
  std::size_t size = 0;
  while (size < text.size() && text[size] != separator) {
    ++size;
  }
  const std::string_view head = text.substr(0, size);
  text.remove_prefix(size < text.size() ? size + 1 : size);
  return head;
}

// Removes and returns the first rule. The view edge_links writes a line for each, with spaces
// between the six parts: "ios,android  DE,AT  20 https://example.com/app\n".
constexpr RuleView take_rule(std::string_view& rules) noexcept {
  return {take_short(rules, ' '), take_short(rules, ' '), take_short(rules, ' '),
          take_short(rules, ' '), take_short(rules, ' '), take_until(rules, '\n')};
}

}  // namespace edgelink
