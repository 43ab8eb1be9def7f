#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "common/text.hpp"

namespace edgelink {

// Labels that no host name or country can equal.
inline constexpr std::string_view kDirectLabel = "(direct)";
inline constexpr std::string_view kUnknownLabel = "(unknown)";
inline constexpr std::string_view kOthersLabel = "(others)";

struct LabelCount {
  std::string label;
  std::int64_t count = 0;

  bool operator==(const LabelCount&) const = default;
};

// Calls `visit` with each label and count in what Tally::text() wrote.
template <typename Visitor>
void for_each_count(std::string_view text, Visitor visit) {
  while (!text.empty()) {
    const std::string_view label = take_until(text, '=');
    visit(label, parse_number<std::int64_t>(take_until(text, ' ')).value_or(0));
  }
}

// Counts by label.
class Tally {
 public:
  static constexpr std::size_t kEveryLabel = std::numeric_limits<std::size_t>::max();

  void add(std::string_view label, std::int64_t count);
  // Adds what text() wrote.
  void add_text(std::string_view text);

  // The largest first. Those beyond `limit` are summed, last, under kOthersLabel.
  std::vector<LabelCount> top(std::size_t limit = kEveryLabel) const;
  // top() as the database holds it: "t.co=12 (direct)=3".
  std::string text(std::size_t limit = kEveryLabel) const;

 private:
  struct LabelHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::unordered_map<std::string, std::int64_t, LabelHash, std::equal_to<>> counts_;
};

}  // namespace edgelink
