#include "tests/system/soak/checker.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

namespace edgelink::test {
namespace {

constexpr std::size_t kViolationsKept = 5;
constexpr std::size_t kVisitsPerAllowedFailure = 10'000;  // 99.99%
constexpr Moment kClicksLostWithAWorker = 1;              // seconds
constexpr Moment kClicksLostWithAnEdge = 20;  // it may have held them through the last fault
constexpr std::size_t kMostEdges = 100;
constexpr long kGrowthAllowedKib = 2048;

bool is_redirect(const SoakVisit& visit) {
  return visit.status == 302;
}

// The edit that gave the link this target, if one was sent by then. 0 stands for the create.
std::optional<int> revision_of(const SoakLink& link, const std::string& target, Moment by) {
  if (target == link.target && link.create.sent <= by) return 0;
  for (const Edit& edit : link.edits) {
    if (target == edited_target(link, edit.revision) && edit.sent <= by) return edit.revision;
  }
  return std::nullopt;
}

class Checker {
 public:
  explicit Checker(const History& history) : history_(history) {
    for (const EdgeReading& reading : history.readings) {
      // A kill takes a while, so a reading during a restart may be of either life.
      const SoakVisit span{.edge = reading.edge, .start = reading.start, .end = reading.end};
      if (overlaps(history.restarts, span, span.start)) continue;
      std::vector<EdgeReading>& earlier = readings_[life_of(reading.edge, reading.start)];
      EdgeReading kept = reading;
      if (!earlier.empty()) {
        kept.applied_through = std::max(kept.applied_through, earlier.back().applied_through);
        if (reading.shard_resets > earlier.back().shard_resets) {
          shard_resets_.push_back({reading.edge, earlier.back().start, reading.end});
        }
      }
      earlier.push_back(kept);
    }
  }

  Verdict check() {
    for (const SoakVisit& visit : history_.visits) {
      check_answer(visit, history_.links.at(visit.link));
    }
    for (const SoakVisit& guess : history_.guesses) {
      check_guess(guess);
    }
    check_availability();
    check_clicks();
    for (const SoakLink& link : history_.links) {
      check_stored(link);
    }
    for (const SoakVisit& visit : history_.visits_after_restore) {
      check_restored(visit, history_.links.at(visit.link));
    }
    for (const auto& [process, sizes] : history_.memory) {
      check_memory(process, sizes);
    }
    return verdict_;
  }

 private:
  void report(const std::string& kind, const std::string& detail) {
    if (++reported_[kind] <= kViolationsKept) verdict_.violations.push_back(kind + ": " + detail);
  }

  std::string described(const SoakVisit& visit) const {
    return "edge " + std::to_string(visit.edge) + " answered /" + history_.links[visit.link].code +
           " with " + std::to_string(visit.status) + " " + visit.location + " from \"" +
           visit.source + "\" between " + std::to_string(visit.start) + " and " +
           std::to_string(visit.end) + " s";
  }

  // An edge comes back from its state with what was on disk, which may be less than it had applied.
  // So each of its lives is judged apart. Only a proof binds it across a restart.
  std::size_t life_of(std::size_t edge, Moment moment) const {
    const auto restarts = std::ranges::count_if(history_.restarts, [&](const EdgeEvent& restart) {
      return restart.edge == edge && restart.start <= moment;
    });
    return edge + kMostEdges * static_cast<std::size_t>(restarts);
  }

  // When the edge was first seen to have applied the write.
  Moment applied(const SoakVisit& visit, const Write& write) {
    const std::vector<EdgeReading>& readings = readings_[life_of(visit.edge, visit.end)];
    const auto first = std::partition_point(
        readings.begin(), readings.end(),
        [&](const auto& each) { return each.applied_through <= write.acknowledged; });
    return first == readings.end() ? kNever : first->end;
  }

  void check_answer(const SoakVisit& visit, const SoakLink& link) {
    const bool taken_down = visit.start > applied(visit, link.disable);
    if (taken_down) ++verdict_.visits_after_takedown;
    check_proofs(visit, link);
    if (is_redirect(visit)) {
      check_target(visit, link);
      if (taken_down) report("revived link", described(visit));
    } else if (visit.status == 404) {
      // An alias may have been asked for before it existed, and that 404 lasts until the edge
      // hears. The filter has no such excuse.
      const Moment exists = link.is_alias && visit.source != "filter" ? applied(visit, link.create)
                                                                      : link.create.acknowledged;
      if (visit.start > exists) report("false 404", described(visit));
    } else if (visit.status == 410) {
      if (visit.end < link.disable.sent) report("false 410", described(visit));
    } else if (!is_allowed_failure(visit)) {
      report("unexpected answer", described(visit));
    }
  }

  // An edge whose file was torn or swapped knows no more than a new edge. So proofs bind it again
  // only once it has caught up with the log.
  bool is_making_up_for_lost_state(const SoakVisit& visit) {
    return std::ranges::any_of(history_.restarts, [&](const EdgeEvent& restart) {
      return restart.has_lost_state &&
             life_of(restart.edge, restart.start) == life_of(visit.edge, visit.end) &&
             visit.start <= applied(visit, {.acknowledged = restart.start});
    });
  }

  // A new link has revision 1, and only edits and disables raise it.
  void check_proofs(const SoakVisit& visit, const SoakLink& link) {
    const auto proof = std::find_if(link.proofs.rbegin(), link.proofs.rend(),
                                    [&](const Proof& each) { return each.received < visit.start; });
    if (proof == link.proofs.rend() || is_making_up_for_lost_state(visit)) return;
    ++verdict_.visits_after_proof;
    if (!is_redirect(visit)) return;
    const int revision = std::max(revision_of(link, visit.location, visit.end).value_or(0), 1);
    if (proof->disabled || revision < proof->revision) report("false proof", described(visit));
  }

  bool is_allowed_failure(const SoakVisit& visit) const {
    return visit.status == 503 ||
           (visit.status == 0 && (overlaps(history_.kills, visit, visit.start) ||
                                  overlaps(history_.restarts, visit, visit.start)));
  }

  void check_guess(const SoakVisit& guess) {
    if (guess.source == "filter") ++verdict_.guesses_filtered;
    if (guess.status == 404 || is_allowed_failure(guess)) return;
    report("unexpected answer", "edge " + std::to_string(guess.edge) + " answered a guess with " +
                                    std::to_string(guess.status));
  }

  void check_target(const SoakVisit& visit, const SoakLink& link) {
    int least_revision = 0;
    for (const Edit& edit : link.edits) {
      if (visit.start > applied(visit, edit))
        least_revision = std::max(least_revision, edit.revision);
    }
    if (least_revision > 0) ++verdict_.visits_after_edit;
    const std::optional<int> revision = revision_of(link, visit.location, visit.end);
    if (!revision) return report("wrong target", described(visit));
    if (*revision < least_revision) report("reverted edit", described(visit));
  }

  // A visit that got no answer may have been counted. A batch whose receipt was lost may be both
  // counted and reported lost.
  void check_clicks() {
    long unanswered = 0;
    long excused = 0;
    for (const SoakVisit& visit : history_.visits) {
      if (visit.status == 0) ++unanswered;
      if (!is_redirect(visit)) continue;
      ++verdict_.clicks_sent;
      if (is_in_a_killed_workers_last_second(visit) || is_shortly_before_a_restart(visit))
        ++excused;
    }
    const auto [counted, reported_lost] = history_.clicks;
    verdict_.clicks_unexplained = std::max(0L, verdict_.clicks_sent - counted - reported_lost);
    const std::string account =
        std::to_string(verdict_.clicks_sent) + " sent, " + std::to_string(counted) + " counted, " +
        std::to_string(reported_lost) + " reported lost, " + std::to_string(excused) + " excused";
    if (counted > verdict_.clicks_sent + unanswered) report("invented clicks", account);
    if (verdict_.clicks_unexplained > excused) report("silently lost clicks", account);
  }

  bool is_in_a_killed_workers_last_second(const SoakVisit& visit) const {
    return std::ranges::any_of(history_.kills, [&](const EdgeEvent& kill) {
      return kill.worker == visit.worker && visit.start <= kill.end &&
             visit.end >= kill.start - kClicksLostWithAWorker;
    });
  }

  bool is_shortly_before_a_restart(const SoakVisit& visit) const {
    return std::ranges::any_of(history_.restarts, [&](const EdgeEvent& restart) {
      return restart.edge == visit.edge && visit.start <= restart.end &&
             visit.end >= restart.start - kClicksLostWithAnEdge;
    });
  }

  // Whether one of the events fell between `since` and the end of the visit, on its edge.
  static bool overlaps(const std::vector<EdgeEvent>& events, const SoakVisit& visit, Moment since) {
    return std::any_of(events.begin(), events.end(), [&](const EdgeEvent& event) {
      return event.edge == visit.edge && event.start <= visit.end && event.end >= since;
    });
  }

  // A link counts as cached once it has been a hit. Applying its create drops it from the zone, so
  // only hits after that count.
  void check_availability() {
    std::vector<const SoakVisit*> visits;
    visits.reserve(history_.visits.size());
    for (const SoakVisit& visit : history_.visits) {
      visits.push_back(&visit);
    }
    std::sort(visits.begin(), visits.end(), [](auto* a, auto* b) { return a->end < b->end; });
    struct Hits {
      Moment first_end;
      Moment last_start;
    };
    std::map<std::pair<std::size_t, std::size_t>, Hits> hits;
    std::string example;
    for (const SoakVisit* visit : visits) {
      const SoakLink& link = history_.links[visit->link];
      if (visit->end >= link.disable.sent) continue;
      // An edit drops the link from the zone.
      if (!link.edits.empty() && visit->end >= link.edits.front().sent) continue;
      const auto hit = hits.find({life_of(visit->edge, visit->end), visit->link});
      if (hit != hits.end() && hit->second.first_end < visit->start) {
        // No answer at all is judged by check_answer().
        const bool excused =
            visit->status == 0 || overlaps(shard_resets_, *visit, hit->second.last_start);
        if (is_redirect(*visit) || !excused) ++verdict_.visits_to_cached;
        if (!is_redirect(*visit) && !excused) {
          ++verdict_.failed_visits_to_cached;
          example = described(*visit);
        }
      }
      if (is_redirect(*visit) && visit->source == "shm" &&
          visit->start > applied(*visit, link.create)) {
        hits.try_emplace({life_of(visit->edge, visit->end), visit->link}, Hits{visit->end, 0})
            .first->second.last_start = visit->start;
      }
    }
    if (verdict_.failed_visits_to_cached * kVisitsPerAllowedFailure > verdict_.visits_to_cached) {
      report("unavailable", std::to_string(verdict_.failed_visits_to_cached) + " of " +
                                std::to_string(verdict_.visits_to_cached) +
                                " visits to cached links failed; lastly, " + example);
    }
  }

  void check_stored(const SoakLink& link) {
    if (history_.stored.count(link.target) > 1) report("doubled create", link.target);
    if (link.create.acknowledged == kNever) return;
    const auto stored = history_.stored.find(link.target);
    if (stored == history_.stored.end() || stored->second.code != link.code) {
      report("lost create", link.code);
    } else if (link.disable.acknowledged != kNever && !stored->second.disabled) {
      report("lost disable", link.code);
    } else if (std::any_of(link.edits.begin(), link.edits.end(), [&](const Edit& edit) {
                 return edit.acknowledged != kNever &&
                        revision_of(link, stored->second.target, kNever) < edit.revision;
               })) {
      report("lost edit", link.code);
    }
  }

  // Nothing is written after the restore, so each link has one right answer.
  void check_restored(const SoakVisit& visit, const SoakLink& link) {
    const auto answer_in = [&](const std::multimap<std::string, StoredLink>& links) {
      const auto row = links.find(link.target);
      if (row == links.end()) return std::pair(404, std::string());
      return row->second.disabled ? std::pair(410, std::string())
                                  : std::pair(302, row->second.target);
    };
    if (visit.status == 503) return;
    const std::pair right = answer_in(history_.restored);
    if (right != answer_in(history_.stored)) ++verdict_.visits_to_lost_changes;
    if (right != std::pair(visit.status, visit.location))
      report("not as restored", described(visit));
  }

  // Buffers reach their working size in the first half. A leak raises even the lowest point of the
  // last quarter above that.
  void check_memory(const std::string& process, const std::vector<long>& sizes) {
    const auto count = static_cast<long>(sizes.size());
    if (count < 4) return;
    const long growth = *std::min_element(sizes.end() - count / 4, sizes.end()) -
                        *std::max_element(sizes.begin(), sizes.begin() + count / 2);
    verdict_.most_growth_kib = std::max(verdict_.most_growth_kib, growth);
    if (growth > kGrowthAllowedKib) {
      report("memory growth", process + " grew by " + std::to_string(growth) + " KiB");
    }
  }

  const History& history_;
  std::map<std::size_t, std::vector<EdgeReading>> readings_;
  std::vector<EdgeEvent> shard_resets_;
  std::map<std::string, std::size_t> reported_;
  Verdict verdict_;
};

}  // namespace

Verdict check_history(const History& history) {
  return Checker(history).check();
}

}  // namespace edgelink::test
