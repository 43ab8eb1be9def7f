#pragma once

#include <cstdint>
#include <span>

#include "common/click_batch.hpp"
#include "create-service/clicks/click_transaction.hpp"

namespace edgelink {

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

struct CountingOptions {
  std::int64_t after_ms = 0;  // every click of an edge before this time was counted earlier
  bool from_cdn_log = false;
  bool publishes = false;  // this process has Kafka's settings
};

// Adds the clicks to their links' totals and to their groups, and puts them in the journal and,
// for Kafka, in the outbox. It reorders the rows. The caller holds the lock on click_progress.
AddedClicks count_clicks(Connection& connection, std::span<ClickRow> rows,
                         const CountingOptions& options);

}  // namespace edgelink
