#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "common/click_batch.hpp"
#include "create-service/clicks/click_shards.hpp"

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

// Counting a click adds it to its link's total and to its groups, and puts it in the journal.
struct ClickCounting {
  bool publishes = false;  // also puts it in the outbox, for Kafka

  // Counts the queues of the first of these shards, up to a limit, and passes over those that
  // other instances are counting. Empty if that left nothing.
  std::optional<AddedClicks> count_queued(Database& database, const std::vector<int>& shards) const;

  // Counts hits from a CDN's log, once it has waited for every shard. It reorders the rows.
  AddedClicks count_logged(ClickTransaction& transaction, std::span<ClickRow> rows,
                           std::int64_t after_ms) const;
};

// Leaves edges' clicks for count_queued(). Every click before `after_ms` has been queued before.
void queue_clicks(Connection& connection, const std::vector<ClickRow>& rows, std::int64_t after_ms);

}  // namespace edgelink
