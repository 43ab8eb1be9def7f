#include "create-service/abuse/abuse_policy.hpp"

#include <fmt/format.h>

#include "common/link_record.hpp"
#include "common/text.hpp"
#include "create-service/base/metrics.hpp"
#include "create-service/base/urls/target_url.hpp"
#include "create-service/links/domains/domains.hpp"

namespace edgelink {
namespace {

Counter policy_refusals{
    "edgelink_refusals_total", "Targets, aliases and owners refused, by reason.", {"reason"}};

Refusal counted(Refusal refusal) {
  policy_refusals.add({refusal.reason});
  return refusal;
}

Refusal refused_url(std::string_view reason, std::string detail, int status = 400) {
  return counted({status, "url", reason, std::move(detail)});
}

std::vector<std::string> allowed_schemes(const Settings& settings) {
  std::vector<std::string> schemes;
  for (const std::string& name : settings.text_list("abuse.allowed_schemes")) {
    const std::string scheme = url_scheme(name + ':');
    if (scheme.empty() || scheme != ascii_lower(name)) {
      settings.refuse("abuse.allowed_schemes",
                      fmt::format("has \"{}\"; write a scheme alone, such as mailto", name));
    }
    if (is_forbidden_scheme(scheme)) {
      settings.refuse("abuse.allowed_schemes",
                      fmt::format("may not have {}, which runs code or reads local data", scheme));
    }
    if (scheme != "http" && scheme != "https") schemes.push_back(scheme);
  }
  return schemes;
}

}  // namespace

AbusePolicy::AbusePolicy(const Settings& settings, const Domains& domains, Blocklists& blocklists,
                         Blocks& blocks, WebRisk& web_risk)
    : aliases_(settings),
      allowed_schemes_(allowed_schemes(settings)),
      domains_(domains),
      blocklists_(blocklists),
      blocks_(blocks),
      web_risk_(web_risk),
      refuse_unchecked_(settings.text("web_risk.when_down") == "refuse"),
      followers_(
          {{"blocklists", kPolicyRefreshInterval, [&](auto&) { blocklists.reload_changed(); }},
           {"blocks", kPolicyRefreshInterval, [&](auto&) {
              if (blocks.is_loaded()) blocks.refresh();
            }}}) {}

std::optional<Refusal> AbusePolicy::check_target(std::string_view input,
                                                 std::string& target) const {
  const bool is_app_link =
      !allowed_schemes_.empty() && std::ranges::count(allowed_schemes_, url_scheme(input)) > 0;
  if (const char* fault = (is_app_link ? normalise_app_link : normalise_target)(input, target))
    return refused_url("invalid_url", fault);
  const TargetParts parts = split_target(target);
  if (!is_app_link && leads_to_own_domain(domains_, parts)) {
    return refused_url("own_domain",
                       fmt::format("must not lead to this shortener's own domain, {}", parts.host));
  }
  if (const auto match = blocklists_.match(parts)) {
    return refused_url("blocklisted", fmt::format("is on a blocklist, under {}", match->host));
  }
  if (const auto block = blocks_.on_host(parts.host)) {
    return refused_url("blocked_host", "leads to a blocked host, " + block->subject);
  }
  return std::nullopt;
}

std::optional<Refusal> AbusePolicy::check_forwarding(const Link& link) const {
  if (!link.forward_path) return std::nullopt;
  const auto match = match_targets(link, blocklists_);
  if (!match) return std::nullopt;
  return counted(
      {400, "forward_path", "blocklisted",
       fmt::format("would lead to pages that are on a blocklist, under {}", match->host)});
}

std::optional<Refusal> AbusePolicy::check_code(std::string_view code, CodeOrigin origin) const {
  std::optional<Refusal> refusal = aliases_.check(code, origin);
  if (!refusal) return std::nullopt;
  return counted(*std::move(refusal));
}

std::optional<Refusal> AbusePolicy::check_owner(std::string_view owner) const {
  if (!blocks_.on_owner(owner)) return std::nullopt;
  return counted({403, "owner", "blocked_owner", "is blocked from creating links"});
}

std::vector<std::optional<Refusal>> AbusePolicy::check_reputation(
    const std::vector<std::string_view>& targets) const {
  std::vector<std::optional<Refusal>> refusals(targets.size());
  if (!web_risk_.is_configured()) return refusals;
  const std::vector<Reputation> answers = web_risk_.look_up(targets, WebRisk::Purpose::kCreate);
  for (std::size_t i = 0; i < answers.size(); ++i) {
    if (answers[i].kind == Reputation::Kind::kThreat) {
      refusals[i] =
          refused_url("web_risk", "is listed by Google Web Risk as " + answers[i].threats);
    } else if (!answers[i].is_known() && refuse_unchecked_) {
      refusals[i] =
          refused_url("unchecked", "cannot be checked with Google Web Risk just now", 503);
    }
  }
  return refusals;
}

}  // namespace edgelink
