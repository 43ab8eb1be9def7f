#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/links/link_policy.hpp"
#include "create-service/links/link_row.hpp"

namespace edgelink {

inline constexpr std::size_t kMaxTitleBytes = 1000;
inline constexpr std::size_t kMaxTags = 32;
inline constexpr std::size_t kMaxTagBytes = 100;
inline constexpr std::size_t kMaxReasonBytes = 1000;

// Each returns why the value is refused, to follow the field's name ("is longer than 1000 bytes"),
// or nullptr if it is fine.
const char* title_fault(std::string_view title);
const char* tags_fault(const std::vector<std::string>& tags);
const char* status_fault(std::int64_t status);
const char* cdn_ttl_fault(std::int64_t seconds);
const char* reason_fault(std::string_view reason);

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

// Checks all of a link's fields but its code, its targets and whether it has expired, and tidies
// its title and rules. An alias must be in `code` already. Throws a Problem.
void check_fields(Link& link);

// Normalises the link's targets and passes them through the policy, in memory. Throws a Problem.
void check_targets(Link& link, const LinkPolicy& policy);

// The same for all targets but its own, which cleanup may have dropped.
void check_other_targets(Link& link, const LinkPolicy& policy);

// Asks the policy about the targets' reputations, which may wait on the network. Throws a Problem.
void check_reputations(const Link& link, const LinkPolicy& policy);

}  // namespace edgelink
