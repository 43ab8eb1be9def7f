#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "tests/system/soak/history.hpp"

namespace edgelink::test {

struct Verdict {
  // Each starts with its kind, such as "wrong target: ". At most a few of each kind are kept.
  std::vector<std::string> violations;
  std::size_t visits_to_cached = 0;
  std::size_t failed_visits_to_cached = 0;
  std::size_t visits_after_takedown = 0;
  std::size_t visits_after_edit = 0;
  std::size_t visits_after_proof = 0;
  std::size_t visits_to_lost_changes = 0;  // after the restore
  std::size_t guesses_filtered = 0;
  long clicks_sent = 0;
  long clicks_unexplained = 0;  // neither counted nor reported lost
  long most_growth_kib = 0;
};

// Holds a whole history against the promises. It assumes nothing about how long anything takes.
Verdict check_history(const History& history);

}  // namespace edgelink::test
