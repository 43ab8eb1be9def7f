#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace edgelink {

// Finds aliases that a reader could take for a brand's name. See docs/reference/policy.md.
class BrandNames {
 public:
  // Throws std::invalid_argument for a name without a letter or digit.
  explicit BrandNames(const std::vector<std::string>& names);

  // The name as it was configured. `alias` is valid UTF-8.
  std::optional<std::string_view> resembled_by(std::string_view alias) const;

 private:
  struct Brand {
    std::string name;
    std::u16string look;
  };

  std::vector<Brand> brands_;
};

}  // namespace edgelink
