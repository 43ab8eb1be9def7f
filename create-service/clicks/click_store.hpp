#pragma once

#include <cstdint>
#include <vector>

#include "common/click_batch.hpp"
#include "create-service/base/time.hpp"
#include "create-service/store/postgres.hpp"

namespace edgelink {

enum class ClickSource { kEdge, kCdnLog };

struct AddedClicks {
  std::int64_t clicks = 0;
  std::int64_t bots = 0;
  std::int64_t for_unknown_links = 0;  // left out; clicks and bots alike

  void operator+=(const AddedClicks& more) {
    clicks += more.clicks;
    bots += more.bots;
    for_unknown_links += more.for_unknown_links;
  }
};

// The row of click_progress, as it was once locked.
struct ClickProgress {
  std::int64_t complete_through_ms = 0;
  std::int64_t ids_pruned_before_ms = 0;
  std::int64_t log_hits_pruned_before = 0;  // Unix time
  Duration next_round_in{};                 // not positive if a round is due
};

// A transaction that may change the counts. Only one is open at a time, across all instances, so
// what it reads stays true until it ends.
class ClickTransaction {
 public:
  explicit ClickTransaction(Connection& connection);

  const ClickProgress& progress() const { return progress_; }

  // Adds to the totals, the minutes and the days.
  AddedClicks add(std::vector<ClickRow> rows, ClickSource source);

  void commit() { transaction_.commit(); }

 private:
  Connection& connection_;
  Transaction transaction_;
  ClickProgress progress_;
};

}  // namespace edgelink
