#include "nginx-module/http/rules.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "common/hash.hpp"
#include "common/link_rules.hpp"
#include "common/text.hpp"

namespace edgelink {
namespace {

// Android's browsers also say "Linux", iOS's "Mac OS X", and ChromeOS's "X11", so the order
// matters.
constexpr auto kSystemMarks =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"Android", "android"},
                                                                  {"iPhone", "ios"},
                                                                  {"iPad", "ios"},
                                                                  {"iPod", "ios"},
                                                                  {"iOS", "ios"},
                                                                  {"Windows", "windows"},
                                                                  {"Mac OS X", "macos"},
                                                                  {"Macintosh", "macos"},
                                                                  {"CrOS", "chromeos"},
                                                                  {"Linux", "linux"}});

// A listed "de" covers the language "de-AT". No other condition's values have a '-'.
bool holds(std::string_view condition, std::string_view value) {
  if (condition.empty()) return true;
  const auto same_letter = [](char a, char b) { return ascii_lower(a) == ascii_lower(b); };
  while (!condition.empty()) {
    const std::string_view listed = take_short(condition, ',');
    if (std::ranges::equal(listed, value.substr(0, listed.size()), same_letter) &&
        (value.size() == listed.size() || value[listed.size()] == '-')) {
      return true;
    }
  }
  return false;
}

std::string_view without_blanks(std::string_view text) {
  return !text.empty() && text.front() > ' ' && text.back() > ' ' ? text : trimmed(text);
}

// From " q=0.8". A weight that cannot be read is 0, which means "not acceptable".
double weight_in(std::string_view parameter) {
  if (parameter.empty()) return 1;
  take_until(parameter, '=');
  parameter = without_blanks(parameter);
  double weight = 0;
  std::from_chars(parameter.begin(), parameter.end(), weight, std::chars_format::fixed);
  return weight;
}

std::string_view operating_system(std::string_view user_agent) {
  for (const auto& [mark, name] : kSystemMarks) {
    if (user_agent.find(mark) != user_agent.npos) return name;
  }
  return {};
}

}  // namespace

Visitor AgentReader::read(std::string_view user_agent) noexcept {
  const std::uint64_t hash = hash_bytes(user_agent, seed_);
  Remembered& known = remembered_[hash % remembered_.size()];
  if (known.hash != hash) {
    known = {hash, operating_system(user_agent), device_name(devices_.classify(user_agent))};
  }
  return {known.os, known.device};
}

std::string_view preferred_language(std::string_view accept_language) noexcept {
  std::string_view best;
  double best_weight = 0;
  while (!accept_language.empty() && best_weight < 1) {
    std::string_view item = take_short(accept_language, ',');
    const std::string_view tag = without_blanks(take_short(item, ';'));
    const double weight = weight_in(item);
    if (weight > best_weight && !tag.empty() && tag != "*") {
      best = tag;
      best_weight = weight;
    }
  }
  return best;
}

std::string_view chosen_target(const LinkRecord& link, const Visitor& visitor) noexcept {
  for (std::string_view rules = link.rules; !rules.empty();) {
    const RuleView rule = take_rule(rules);
    if (holds(rule.os, visitor.os) && holds(rule.device, visitor.device) &&
        holds(rule.country, visitor.country) && holds(rule.language, visitor.language)) {
      return rule.target;
    }
  }
  return link.target;
}

}  // namespace edgelink
