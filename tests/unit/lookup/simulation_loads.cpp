// The simulation's steps and checks for the filter of known codes, preload and the state.
#include "common/text.hpp"
#include "nginx-module/lookup/preload.hpp"
#include "nginx-module/state/state.hpp"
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
  const Preload preload(*zone_);
  if (pages_.empty() || one_in(4)) {
    const std::optional<CodePageRequest> request = preload.next_page();
    if (!request) return;
    const Tier tier = one_in(4) ? Tier::kReplica : Tier::kPrimary;
    const std::size_t length =
        tier == Tier::kReplica ? database_.replica_length : database_.history.size();
    Page page{*request, database_.page(*request, length, tier == Tier::kPrimary, 2 + below(4)),
              zone_->log().epoch};
    for (std::string_view keys = page.read.keys; !keys.empty();) {
      const ModelLink& link = link_named(split_key(take_until(keys, ' ')).code);
      const Answer answer = database_.read(link, length, tier);
      if (answer.kind != Answer::Kind::kAbsent) page.answers[link.code] = answer;
    }
    return pages_.push_back(page);
  }
  const auto chosen = pages_.begin() + static_cast<int>(below(pages_.size()));
  const Page page = std::move(*chosen);
  pages_.erase(chosen);
  CodePage reply{page.read.timeline, page.read.head_seq, page.read.keys, page.read.next};
  if (without_ == Without::kPageCheck) {
    reply.timeline = zone_->log().lineage.timeline();
    reply.head_seq = page.request.log_cursor;
  }
  if (one_in(10) || !zone_->known_codes().can_use(page.request, reply)) return;
  for (const auto& [code, answer] : page.answers) {
    if (!preload.wants_links()) break;
    if (!preload.store(zone_->hashed({.code = code}), answer, page.epoch, clock_.now + 300)) return;
  }
  preload.finish_page(page.request, reply, 0);
}

void Simulation::judge_completeness() {
  const std::int64_t cursor = zone_->log().cursor;
  if (may_hold_lost_changes() || !Preload(*zone_).holds_every_link()) return;
  ++tally_["complete zone"];
  CachedLink buffer;
  for (const ModelDatabase::Change& change : database_.history) {
    if (change.seq <= cursor &&
        !zone_->cache().peek(zone_->hashed({.code = change.link->code}), buffer)) {
      broken_promise_ = "a complete zone lacks a link";
    }
  }
}

void Simulation::save_state() {
  if (!writer_ || one_in(20))
    writer_.emplace(folder_->path(), *zone_, clock_, [] { return "the domains"; });
  const std::string fault = writer_->step().fault;
  if (!fault.empty()) broken_promise_ = fault;
  if (one_in(10)) outdated_state_ = read_file(folder_->path("state"));
  if (without_ == Without::kSaving) zone_->saved().seq = Lineage::kAll;
}

// `proven` is what the last heartbeat said.
void Simulation::start_from_state(std::int64_t proven) {
  std::string bytes = read_file(folder_->path("state"));
  if (bytes.empty()) return;
  const std::size_t roll = below(12);
  if (roll == 0) bytes.resize(below(bytes.size()));
  if (roll == 1) bytes[below(bytes.size())] ^= 1;
  if (roll == 2) bytes += "a frame that was being appended";
  if (roll == 3) {
    // As when a new edge is seeded. No proof has counted that one.
    bytes = outdated_state_;
    proven = 0;
  }
  folder_->write("state", bytes);
  proven_before_restart_ = 0;
  try {
    if (read_state(folder_->path(), *zone_, clock_) != "the domains")
      broken_promise_ = "the domains were lost";
    proven_before_restart_ = proven;
    ++tally_["start from state"];
  } catch (const std::runtime_error&) {
    ++tally_["state ignored"];
  }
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
