#include "create-service/clicks/tally.hpp"

#include <algorithm>
#include <tuple>

namespace edgelink {

void Tally::add(std::string_view label, std::int64_t count) {
  if (const auto known = counts_.find(label); known != counts_.end()) {
    known->second += count;
  } else {
    counts_.emplace(label, count);
  }
}

void Tally::add_text(std::string_view text) {
  for_each_count(text, [&](std::string_view label, std::int64_t count) { add(label, count); });
}

std::vector<LabelCount> Tally::top(std::size_t limit) const {
  std::vector<LabelCount> ranked;
  ranked.reserve(counts_.size());
  std::int64_t others = 0;
  for (const auto& [label, count] : counts_) {
    if (label == kOthersLabel) {
      others = count;
    } else {
      ranked.push_back({label, count});
    }
  }
  std::sort(ranked.begin(), ranked.end(), [](const LabelCount& a, const LabelCount& b) {
    return std::tie(b.count, a.label) < std::tie(a.count, b.label);
  });
  for (; ranked.size() > limit; ranked.pop_back()) {
    others += ranked.back().count;
  }
  if (others > 0) ranked.push_back({std::string(kOthersLabel), others});
  return ranked;
}

std::string Tally::text(std::size_t limit) const {
  std::string text;
  for (const auto& [label, count] : top(limit)) {
    if (!text.empty()) text += ' ';
    text.append(label).append(1, '=').append(std::to_string(count));
  }
  return text;
}

}  // namespace edgelink
