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
                                                                  {"FBAN/FB4A", "android"},
                                                                  {"iPhone", "ios"},
                                                                  {"iPad", "ios"},
                                                                  {"iPod", "ios"},
                                                                  {"iOS", "ios"},
                                                                  {"Windows", "windows"},
                                                                  {"Mac OS X", "macos"},
                                                                  {"Macintosh", "macos"},
                                                                  {"CrOS", "chromeos"},
                                                                  {"Linux", "linux"}});

bool is_same_subtag(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, [](char x, char y) { return ascii_lower(x) == ascii_lower(y); });
}

// RFC 4647's extended filtering: "de" covers "de-AT", and "zh-TW" covers "zh-Hant-TW". Only
// languages have a '-', so for other conditions this is equality.
bool covers(std::string_view listed, std::string_view value) {
  if (!is_same_subtag(take_short(listed, '-'), take_short(value, '-'))) return false;
  while (!listed.empty()) {
    const std::string_view wanted = take_short(listed, '-');
    for (auto next = take_short(value, '-'); !is_same_subtag(wanted, next);
         next = take_short(value, '-')) {
      if (next.size() <= 1) return false;  // the end, or the start of an extension
    }
  }
  return true;
}

bool holds(std::string_view condition, std::string_view value) {
  if (condition.empty()) return true;
  while (!condition.empty()) {
    if (covers(take_short(condition, ','), value)) return true;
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

Inputs inputs_of(std::string_view rules) noexcept {
  Inputs inputs;
  while (!rules.empty()) {
    const RuleView rule = take_rule(rules);
    inputs.agent |= !rule.os.empty() || !rule.device.empty();
    inputs.language |= !rule.language.empty();
    inputs.country |= !rule.country.empty();
    inputs.address |= !rule.percent.empty();
  }
  return inputs;
}

std::string_view chosen_target(const LinkRecord& link, const Visitor& visitor) noexcept {
  unsigned shared_out = 0;
  for (std::string_view rules = link.rules; !rules.empty();) {
    const RuleView rule = take_rule(rules);
    if (!rule.percent.empty()) {
      const unsigned first = shared_out;
      shared_out += parse_number<unsigned>(rule.percent).value_or(0);
      if (visitor.percentile < first || visitor.percentile >= shared_out) continue;
    }
    if (holds(rule.os, visitor.os) && holds(rule.device, visitor.device) &&
        holds(rule.country, visitor.country) && holds(rule.language, visitor.language)) {
      return rule.target;
    }
  }
  return link.target;
}

}  // namespace edgelink
