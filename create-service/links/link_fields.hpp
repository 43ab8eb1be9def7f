#pragma once

#include <span>

#include "create-service/keys/caller.hpp"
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

inline const char* reason_fault(std::string_view reason) {
  return title_fault(reason);
}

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

// Checks all of a link's fields but its code, its targets and whether it has expired, and tidies
// its title and rules. An alias must be in `code` already. Throws a Problem.
void check_fields(Link& link);

// Normalises the link's targets and passes them through the policy, in memory. Throws a Problem.
// `url` may be empty only if cleanup has dropped it.
void check_targets(Link& link, const LinkPolicy& policy, bool url_was_dropped = false);

// Asks the policy about the targets' reputations, which may wait on the network. Throws a Problem.
void check_reputations(const Link& link, const LinkPolicy& policy);

struct LinkEdit {
  // Sets any of the fields in kGivenColumns but the domain and the code. It is called again
  // whenever another change has come first.
  std::function<void(Link&)> change;
  // If set, the edit is refused unless the link still has one of these revisions.
  std::optional<std::vector<std::int64_t>> if_revision;
  bool is_import = false;   // it may have expired, and is spared the reputation check
  bool may_expire = false;  // a past expiry ends the link, and is not refused as a mistake
};

// The link as the edit would leave it, checked in memory. Throws a Problem.
Link apply_edit(const Link& link, const LinkEdit& edit, const Caller& caller,
                const LinkPolicy& policy);

// Whether an edge could answer differently for the two, now or later, were they not disabled.
bool answers_differ(const Link& one, const Link& other);

}  // namespace edgelink
