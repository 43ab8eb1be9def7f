#pragma once

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/hash.hpp"
#include "common/text.hpp"

namespace edgelink {

// Labels that no host name or country can equal.
inline constexpr std::string_view kDirectLabel = "(direct)";
inline constexpr std::string_view kUnknownLabel = "(unknown)";
inline constexpr std::string_view kOthersLabel = "(others)";

using LabelCount = std::pair<std::string_view, std::int64_t>;

// Calls `visit` with each label and count in what Tally::text() wrote.
template <typename Visitor>
void for_each_count(std::string_view text, Visitor visit) {
  while (!text.empty()) {
    const std::string_view label = take_until(text, '=');
    std::int64_t count = 0;
    const auto digits = std::from_chars(text.begin(), text.end(), count).ptr - text.begin();
    text.remove_prefix(std::min(static_cast<std::size_t>(digits) + 1, text.size()));
    visit(label, count);
  }
}

// Counts by label.
class Tally {
 public:
  static constexpr std::size_t kEveryLabel = std::numeric_limits<std::size_t>::max();

  void add(std::string_view label, std::int64_t count);
  // Adds what text() wrote.
  void add_text(std::string_view text);

  // The largest first. Those beyond `limit` are summed, last, under kOthersLabel. The labels
  // last until the next add().
  std::vector<LabelCount> top(std::size_t limit) const;
  // top() as the database holds it: "t.co=12 (direct)=3".
  std::string text(std::size_t limit = kEveryLabel) const;

 private:
  struct LabelHash {
    using is_transparent = void;
    std::size_t operator()(std::string_view label) const { return hash_bytes(label, 0); }
  };

  boost::unordered_flat_map<std::string, std::int64_t, LabelHash, std::equal_to<>> counts_;
};

}  // namespace edgelink
