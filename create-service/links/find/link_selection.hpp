#pragma once

#include <optional>
#include <string>
#include <vector>

namespace edgelink {

// Links that meet every condition that is set.
struct LinkSelection {
  std::optional<std::string> owner;
  std::optional<std::vector<std::string>> domains;  // as links store them
  std::optional<std::string> tag;
};

}  // namespace edgelink
