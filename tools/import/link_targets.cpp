#include "tools/import/link_targets.hpp"

#include <optional>

#include "common/link_record.hpp"
#include "create-service/base/urls/app_link.hpp"
#include "create-service/base/urls/target_url.hpp"
#include "create-service/links/rules.hpp"
#include "tools/import/batch.hpp"

namespace edgelink {
namespace {

// A link is often disabled because its target is not allowed, and must keep its code all the same.
// To restore or revive it, the policy is asked.
void normalise_unused_target(std::string& target) {
  const std::string typed = target;
  const std::string scheme = url_scheme(typed);
  const bool is_app_link =
      !scheme.empty() && scheme != "http" && scheme != "https" && !is_forbidden_scheme(scheme);
  throw_if_fault("url", (is_app_link ? normalise_app_link : normalise_target)(typed, target));
}

}  // namespace

TargetFault check_imported_targets(Link& link, const LinkPolicy& policy, Time now) {
  try {
    check_rule_conditions(link.rules);
    if (is_gone(link, now)) {
      normalise_unused_target(link.url);
      for (Rule& rule : link.rules) {
        normalise_unused_target(rule.url);
      }
      return {};
    }
    TargetFault fault;
    for (std::size_t i = 0; i <= link.rules.size(); ++i) {
      const std::string typed = target_at(link, i);
      const std::optional<Refusal> refusal = policy.check_target(typed, target_at(link, i));
      if (!refusal) continue;
      fault.reason = (i < link.rules.size() ? "rules[" + std::to_string(i) + "]." : "") + "url " +
                     refusal->detail;
      if (refusal->reason != "own_domain") return {fault.reason};
      fault.short_links.push_back(i);
    }
    // For the limit on the rules' size.
    if (fault.reason.empty() && !link.rules.empty()) check_rule_targets(link.rules, policy);
    return fault;
  } catch (const Problem& problem) {
    return {problem.what()};
  }
}

}  // namespace edgelink
