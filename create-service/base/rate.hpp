#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace edgelink {

// So many in each window. The default value is "unlimited".
struct Rate {
  std::int64_t count = 0;
  std::chrono::seconds window{0};

  bool operator==(const Rate&) const = default;
  bool is_unlimited() const { return count == 0; }
};

// "unlimited", or 1 to 1,000,000,000 per s, m, h, d or a duration of whole seconds: "100/h",
// "5/10s".
std::optional<Rate> parse_rate(std::string_view text);

std::string format_rate(Rate rate);

}  // namespace edgelink
