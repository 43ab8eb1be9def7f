#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "create-service/abuse/brand_names.hpp"
#include "create-service/links/link_policy.hpp"

namespace edgelink {

class Settings;

// Which codes may be chosen. See docs/reference/policy.md.
class AliasRules {
 public:
  // Throws BadSetting.
  explicit AliasRules(const Settings& settings);

  std::optional<Refusal> check(std::string_view code, CodeOrigin origin) const;
  bool is_reserved(std::string_view code) const;

 private:
  bool wide_;
  std::set<std::string, std::less<>> reserved_;  // case-folded
  BrandNames brands_;
};

}  // namespace edgelink
