#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/abuse/brand_names.hpp"
#include "create-service/links/link_policy.hpp"

namespace edgelink {

class Settings;

// Which codes may be chosen.
class AliasRules {
 public:
  // Throws BadSetting.
  explicit AliasRules(const Settings& settings);

  std::optional<Refusal> check(std::string_view code, CodeOrigin origin) const;
  bool is_reserved(std::string_view code) const;

 private:
  bool wide_;
  std::vector<std::string> reserved_;  // case-folded and sorted
  BrandNames brands_;
};

}  // namespace edgelink
