#include "common/timeline.hpp"

#include <algorithm>

#include "common/text.hpp"

namespace edgelink {

Lineage Lineage::parse(std::string_view text) noexcept {
  text = trimmed(text, "{}");
  const auto next = [&] { return parse_number<std::int64_t>(take_until(text, ',')).value_or(0); };
  Lineage lineage{.database_id = next(), .timeline = next()};
  for (Ancestor& ancestor : lineage.ancestors) {
    ancestor = {.timeline = next(), .last_seq = next()};
  }
  return lineage;
}

std::string Lineage::text() const {
  std::string text = std::to_string(database_id) + ',' + std::to_string(timeline);
  for (const auto& [its_timeline, last_seq] : ancestors) {
    if (its_timeline != 0)
      text += ',' + std::to_string(its_timeline) + ',' + std::to_string(last_seq);
  }
  return text;
}

std::int64_t Lineage::last_seq_of(std::int64_t a_timeline) const noexcept {
  if (a_timeline == 0) return kNothing;
  if (a_timeline == timeline) return kAll;
  const auto* found = std::ranges::find(ancestors, a_timeline, &Ancestor::timeline);
  return found == ancestors.end() ? kNothing : found->last_seq;
}

std::int64_t Lineage::shared_through(const Lineage& other) const noexcept {
  if (database_id != other.database_id) return kNothing;
  std::int64_t shared = other.last_seq_of(timeline);
  for (const auto& [its_timeline, last_seq] : ancestors) {
    shared = std::max(shared, std::min(last_seq, other.last_seq_of(its_timeline)));
  }
  return shared;
}

}  // namespace edgelink
