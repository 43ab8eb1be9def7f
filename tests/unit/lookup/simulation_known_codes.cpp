// The simulation's steps and checks for the filter of known codes.
#include "tests/unit/lookup/simulation.hpp"

namespace edgelink::test {

// A scanner is nearly always at work, so that most unknown codes have to wait for a poll.
void Simulation::use_up_allowance() {
  if (one_in(5)) return;
  while (zone_->known_codes().take_allowance(clock_.now)) {
  }
}

// Pages are read, delayed and lost like polls, and any number may be under way.
void Simulation::move_a_page() {
  const KnownCodes& known = zone_->known_codes();
  if (pages_.empty() || one_in(4)) {
    const std::optional<CodePageRequest> request = known.next_page();
    if (!request) return;
    // At times the server is a primary that has just been demoted, or replaced.
    const std::size_t length = one_in(4) ? database_.replica_length : database_.history.size();
    pages_.push_back({*request, database_.page(*request, length, 2 + below(4))});
    return;
  }
  const auto chosen = pages_.begin() + static_cast<int>(below(pages_.size()));
  const auto [request, read] = std::move(*chosen);
  pages_.erase(chosen);
  if (one_in(10)) return;
  known.add_page(request, {.database_id = ModelDatabase::kId,
                           .has_log_cursor = read.has_log_cursor || without_ == Without::kPageCheck,
                           .keys = read.keys,
                           .next = read.next});
}

void Simulation::note_missing_links() {
  for (const ModelLink& link : links_) {
    if (database_.latest(link, database_.history.size()) == nullptr)
      last_loss_without_[&link] = losses_;
  }
}

// The filter may deny only a link that the primary lacked at some moment of the visit.
void Simulation::judge_filtered(const ModelLink& link, bool existed_on_arrival,
                                int losses_on_arrival) {
  if (existed_on_arrival && last_loss_without_[&link] <= losses_on_arrival) {
    broken_promise_ = "the filter denied a link";
  }
}

}  // namespace edgelink::test
