#pragma once

#include <span>

#include "create-service/links/link_policy.hpp"
#include "create-service/links/link_row.hpp"

namespace edgelink {

// Reads the API's form, [{"when": {"os": ["ios"]}, "url": "..."}]. Null is no rules. A Problem
// names the part at fault, such as "rules[2].url".
std::vector<Rule> rules_from_json(const Json& json);

// Checks the conditions and the limits, and puts the values in their usual letter case.
void check_rule_conditions(std::vector<Rule>& rules);

// Normalises each target and passes it through the policy, in memory.
void check_rule_targets(std::vector<Rule>& rules, const LinkPolicy& policy);

// The first of `refusals`, which are those of link.targets(), in that order.
std::optional<Problem> first_refusal(const Link& link,
                                     std::span<const std::optional<Refusal>> refusals);

// "append" or "replace": whether a forwarded parameter replaces the target's own. Throws a Problem.
bool replaces_query(std::string_view query_merge);

inline std::string_view query_merge_name(bool replace_query) {
  return replace_query ? "replace" : "append";
}

}  // namespace edgelink
