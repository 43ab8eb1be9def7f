#pragma once

#include "create-service/abuse/alias_rules.hpp"
#include "create-service/abuse/blocklists.hpp"
#include "create-service/abuse/blocks.hpp"
#include "create-service/abuse/web_risk.hpp"
#include "create-service/base/jobs.hpp"
#include "create-service/base/settings.hpp"
#include "create-service/links/domains/domains.hpp"

namespace edgelink {

// The link policy made of the alias rules, blocklists, blocks and Web Risk. It counts its refusals,
// and follows changes to blocklist files and blocks by itself. The first check reads the blocks,
// and throws Unavailable if it cannot.
class AbusePolicy final : public LinkPolicy {
 public:
  // Throws BadSetting.
  AbusePolicy(const Settings& settings, const Domains& domains, Blocklists& blocklists,
              Blocks& blocks, WebRisk& web_risk);

  std::optional<Refusal> check_target(std::string_view input, std::string& target) const override;
  std::optional<Refusal> check_forwarding(const Link& link) const override;
  std::optional<Refusal> check_code(std::string_view code, CodeOrigin origin) const override;
  std::optional<Refusal> check_owner(std::string_view owner) const override;
  bool is_reserved(std::string_view code) const override { return aliases_.is_reserved(code); }
  std::string_view reputation_service() const override {
    return web_risk_.is_configured() ? "Google Web Risk" : "";
  }
  std::vector<std::optional<Refusal>> check_reputation(
      const std::vector<std::string_view>& targets) const override;

 private:
  const AliasRules aliases_;
  const std::vector<std::string> allowed_schemes_;
  const Domains& domains_;
  Blocklists& blocklists_;
  Blocks& blocks_;
  WebRisk& web_risk_;
  const bool refuse_unchecked_;
  Jobs followers_;  // kept here and not in `serve`, so that a long import sees changes too
};

}  // namespace edgelink
