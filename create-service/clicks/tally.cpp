#include "create-service/clicks/tally.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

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
      ranked.emplace_back(label, count);
    }
  }
  std::sort(ranked.begin(), ranked.end(), [](const auto& a, const auto& b) {
    return std::tie(b.second, a.first) < std::tie(a.second, b.first);
  });
  for (; ranked.size() > limit; ranked.pop_back()) {
    others += ranked.back().second;
  }
  if (others > 0) ranked.emplace_back(kOthersLabel, others);
  return ranked;
}

std::string Tally::text(std::size_t limit) const {
  fmt::memory_buffer text;
  for (const auto& [label, count] : top(limit)) {
    if (text.size() > 0) text.push_back(' ');
    fmt::format_to(fmt::appender(text), FMT_COMPILE("{}={}"), label, count);
  }
  return fmt::to_string(text);
}

}  // namespace edgelink
