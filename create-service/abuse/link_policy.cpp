#include "create-service/abuse/link_policy.hpp"

#include <fmt/core.h>

#include <thread>

#include "create-service/abuse/alias_rules.hpp"
#include "create-service/abuse/blocklists.hpp"
#include "create-service/abuse/blocks.hpp"
#include "create-service/abuse/metrics.hpp"
#include "create-service/abuse/own_domains.hpp"
#include "create-service/abuse/web_risk.hpp"
#include "create-service/base/log.hpp"
#include "create-service/base/service.hpp"
#include "create-service/base/stop.hpp"

namespace edgelink {
namespace {

Refusal counted(Refusal refusal) {
  abuse_metrics::refusals.add({refusal.reason});
  return refusal;
}

Refusal refused_url(std::string_view reason, std::string detail, int status = 400) {
  return counted({status, "url", reason, std::move(detail)});
}

// Threads and not jobs, so that a long import follows changes too.
std::jthread repeat_refresh(std::function<void()> refresh) {
  return std::jthread([refresh = std::move(refresh)](const std::stop_token& stop) {
    while (pause_for(kPolicyRefreshInterval, stop)) {
      try {
        refresh();
      } catch (const std::exception& error) {
        log_warning("cannot refresh the link policy; it stays as it was",
                    {{"cause", error.what()}});
      }
    }
  });
}

}  // namespace

Problem Refusal::problem() const {
  return {status, fmt::format("{} {}", field, detail), std::string(field),
          status == 503 ? Headers{{"Retry-After", "1"}} : Headers{}};
}

struct LinkPolicy::State {
  explicit State(Service& service)
      : aliases(service.settings()),
        own_domains(service.get<Domains>().all()),
        blocklists(service.get<Blocklists>()),
        blocks(service.get<Blocks>()),
        web_risk(service.get<WebRisk>()),
        refuse_unchecked(service.settings().text("web_risk.when_down") == "refuse") {}

  const AliasRules aliases;
  const OwnDomains own_domains;
  Blocklists& blocklists;
  Blocks& blocks;
  WebRisk& web_risk;
  const bool refuse_unchecked;
  std::jthread blocklist_follower = repeat_refresh([this] { blocklists.reload_changed(); });
  std::jthread block_follower = repeat_refresh([this] {
    if (blocks.is_loaded()) blocks.refresh();
  });
};

LinkPolicy::LinkPolicy(Service& service) : state_(std::make_unique<State>(service)) {}

LinkPolicy::~LinkPolicy() = default;

std::optional<Refusal> LinkPolicy::check_target(std::string_view input, std::string& target) const {
  if (const char* fault = normalise_target(input, target)) return refused_url("invalid_url", fault);
  const TargetParts parts = split_target(target);
  if (state_->own_domains.contains(parts)) {
    return refused_url("own_domain",
                       fmt::format("must not lead to this shortener's own domain, {}", parts.host));
  }
  if (const auto match = state_->blocklists.match(parts)) {
    return refused_url("blocklisted", fmt::format("is on a blocklist, under {}", match->host));
  }
  if (const auto block = state_->blocks.on_host(parts.host)) {
    return refused_url("blocked_host", "leads to a blocked host, " + block->subject);
  }
  return std::nullopt;
}

std::optional<Refusal> LinkPolicy::check_code(std::string_view code, CodeOrigin origin) const {
  std::optional<Refusal> refusal = state_->aliases.check(code, origin);
  if (!refusal) return std::nullopt;
  return counted(*std::move(refusal));
}

bool LinkPolicy::is_reserved(std::string_view code) const {
  return state_->aliases.is_reserved(code);
}

std::optional<Refusal> LinkPolicy::check_owner(std::string_view owner) const {
  if (!state_->blocks.on_owner(owner)) return std::nullopt;
  return counted({403, "owner", "blocked_owner", "is blocked from creating links"});
}

bool LinkPolicy::has_reputation_lookup() const {
  return state_->web_risk.is_configured();
}

std::vector<std::optional<Refusal>> LinkPolicy::check_reputation(
    const std::vector<std::string_view>& targets) const {
  std::vector<std::optional<Refusal>> refusals(targets.size());
  if (!has_reputation_lookup()) return refusals;
  const std::vector<Reputation> answers = state_->web_risk.look_up(targets);
  for (std::size_t i = 0; i < answers.size(); ++i) {
    if (answers[i].kind == Reputation::Kind::kThreat) {
      refusals[i] =
          refused_url("web_risk", "is listed by Google Web Risk as " + answers[i].threats);
    } else if (!answers[i].is_known() && state_->refuse_unchecked) {
      refusals[i] =
          refused_url("unchecked", "cannot be checked with Google Web Risk just now", 503);
    }
  }
  return refusals;
}

}  // namespace edgelink
